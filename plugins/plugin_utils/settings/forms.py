# SPDX-License-Identifier: GPL-3.0-or-later
"""Values as people type them. Each function gives the one spelling that the rest of the collection works with.

Each takes a value and the name of its variable, and raises a ProvisionError that names it.
"""

from __future__ import annotations

import posixpath
import re
import unicodedata
from pathlib import PurePosixPath

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils.errors import ProvisionError
from ..file_store import with_home

HIGHEST_NODE = 1023
_CARDS = re.compile(r"(\d{1,5})(?:-(\d{1,4}))?", re.ASCII)
_SIZE = re.compile(r"(\d{1,12}(?:\.\d{1,12})?) ?([kmgt])(?:i?b)?", re.ASCII)
_TOKENS = re.compile(r"(-?\d{1,12})(?:\.0)?|(\d{1,9}(?:\.\d{1,9})?) ?k", re.ASCII)
# What a Chinese keyboard or a word processor gives, and NFKC leaves.
_PUNCTUATION = str.maketrans("、。【】–—", ",.[]--")
_QUOTE_IT = """Put it in quotes. On a host's line of an INI inventory it takes both kinds: '"..."'."""


def text(value: object, name: str) -> str:
    """Refuses what Ansible would convert without complaint: `no` to "False", 1.10 to "1.1", a list to its repr."""
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise unusable(name, "text, in quotes if YAML would read it as something else")
    return str(value).strip()


def unusable(name: str, wanted: str) -> ProvisionError:
    """The value stays out of the message, since it may hold a secret."""
    return ProvisionError(f"{name} has a value that cannot be used.", f"Give {wanted}.")


def word(value: object, name: str) -> str:
    return _narrow(text(value, name)).lower()


def words(value: object, name: str) -> list[str]:
    """A list whose items hold no comma, so that a comma of any kind parts them."""
    return [part for each in _texts(value, name) for part in _parts(each)]


def lower_words(value: object, name: str) -> list[str]:
    return [each.lower() for each in words(value, name)]


def switch_or_auto(value: object, name: str) -> bool | str:
    spelt = _narrow(value).lower()
    try:
        return spelt if spelt == "auto" else bool(boolean(spelt))
    except TypeError:
        raise unusable(name, "auto, true or false") from None


def cards(value: object, name: str) -> list[int] | str:
    """`all`, or the N of each /dev/davinciN, in order."""
    spelt = _narrow(",".join(map(str, _items(value)))).lower()
    if spelt == "all":
        return spelt
    found: list[int] = []
    spaced = " ".join(piece for part in _parts(spelt) for piece in part.split())
    for part in re.sub(r" ?[-~] ?", "-", spaced).split(" "):
        match = _CARDS.fullmatch(part)
        # A large number alone may be one of npu-smi's ids, which the host's own list explains better.
        if not match or (match[2] and not int(match[1]) <= int(match[2]) <= HIGHEST_NODE):
            fix = "Give all, a list such as [0, 1], or 0-3."
            raise ProvisionError(f"{name} is {value!r}, which is not a list of cards.", fix)
        found += range(int(match[1]), int(match[2] or match[1]) + 1)
        if len(set(found)) < len(found):
            raise ProvisionError(f"{name} names a card twice: {value!r}.", "Name each card once.")
    return sorted(found)


def cards_or_cpu(value: object, name: str) -> list[int] | str:
    spelt = _narrow(value).lower()
    return spelt if spelt in ("auto", "none") else cards(value, name)


def version(value: object, name: str) -> str | None:
    """A number has lost its trailing zeros. That matters only after one decimal: nobody writes 8.00 or 24.030."""
    if isinstance(value, float) and re.fullmatch(r"\d+\.[1-9]", str(value)):
        seen = f"{name} was read as the number {value}, which may have been written {value} or {value}0."
        raise ProvisionError(seen, _QUOTE_IT)
    spelt = _narrow(value if isinstance(value, float) else text(value, name))
    return re.sub(r"^[vV](?=\d)", "", spelt) or None


def python_version(value: object, name: str) -> str | None:
    """Of Python 3.1 and 3.10 only one is still about, as of 3.9 and 3.90."""
    return version({3.1: "3.10", 3.9: "3.9"}.get(value, value) if isinstance(value, float) else value, name)


def python_versions(value: object, name: str) -> list[str]:
    given = words(value, name) if isinstance(value, str) else _items(value)
    return [found for each in given if (found := python_version(each, name))]


def soc_version(value: object, name: str) -> str | None:
    """As atc spells a chip. Mixed case is left alone, since not all of its names are in capitals."""
    model = re.sub(r"^ascend ?", "", _narrow(text(value, name)), flags=re.IGNORECASE)
    if model in (model.lower(), model.upper()):
        model = model.upper().replace("PRO", "Pro").replace("PREMIUM", "Premium")
    if value and not re.fullmatch(r"\d[\w-]*", model, re.ASCII):
        raise ProvisionError(f"{name} is {value}.", "Give the chip's name, such as Ascend310B4.")
    return f"Ascend{model}" if model else None


def size(value: object, name: str) -> int:
    """In bytes. Every unit is a power of 1024, as Docker and systemd have it."""
    number, unit = _size(value, name)
    return int(float(number) * 1024 ** ("kmgt".index(unit) + 1))


def size_or_nothing(value: object, name: str) -> int | None:
    return None if _narrow(value) in ("", "0") else size(value, name)


def compose_size(value: object, name: str) -> str:
    """In the unit that was written, where Compose can take that."""
    number, unit = _size(value, name)
    return f"{size(value, name) // 2**30}g" if unit == "t" else number + unit


def tokens(value: object, name: str) -> int:
    """Here k is 1024 in either case."""
    if not (match := _TOKENS.fullmatch(_narrow(value).lower())):
        raise ProvisionError(f"{name} is {value}.", "Give a number of tokens, such as 4096 or 4k.")
    return int(match[1] or float(match[2]) * 1024)


def vllm_length(value: object, name: str) -> str:
    """It goes to vLLM as text, and keeps its case: there 32k is 32,000 and 32K is 32,768."""
    spelt = _narrow(value if isinstance(value, float) else text(value, name))
    return "auto" if spelt.lower() == "auto" else re.sub(r" (?=[a-zA-Z]$)", "", spelt).removesuffix(".0")


def api_key(value: object, name: str) -> str:
    if type(value) is int:
        seen = f"{name} is a number, and YAML changes numbers such as 0123 and 1_000."
        raise ProvisionError(seen, _QUOTE_IT)
    return text(value, name)


def hub_token(value: object, name: str) -> str | None:
    token = text(value, name)
    if not re.fullmatch(r"[!-~]*", token):
        seen = f"{name} has a space or a character that an HTTP header cannot carry."
        raise ProvisionError(seen, "Give the token alone.")
    return token or None


def base_url(value: object, name: str) -> str:
    return text(value, name).rstrip("/")


def path(value: object, name: str) -> str | None:
    """Without a trailing slash. What ~ and a relative path mean depends on the machine, and .. on its links."""
    return str(PurePosixPath(spelt)) if (spelt := text(value, name)) else None


def controller_paths(value: object, name: str) -> list[str]:
    return [str(with_home(each)) for each in _texts(value.split(",") if isinstance(value, str) else value, name)]


def disc(value: object, name: str) -> str:
    spelt = word(value, name)
    return spelt if spelt in ("auto", "none") else path(value, name) or ""


def host_path(value: object, name: str) -> str:
    spelt = text(value, name)
    if spelt.startswith("~"):
        seen = f"{name} is {value!r}, and on the host ~ could be the login's home or root's."
        raise ProvisionError(seen, "Give the absolute path.")
    inside = posixpath.normpath(spelt).strip("/")
    if not (spelt.startswith("/") and inside and spelt.isprintable()):
        raise ProvisionError(f"{name} is {value!r}.", "Give an absolute path on the host, other than /.")
    return f"/{inside}"


def host_path_or_nothing(value: object, name: str) -> str | None:
    return None if value == "" else host_path(value, name)


def _narrow(value: object) -> str:
    """With full-width digits, letters and signs as their ASCII twins."""
    return unicodedata.normalize("NFKC", str(value)).translate(_PUNCTUATION).strip()


def _items(value: object) -> list[object]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _texts(value: object, name: str) -> list[str]:
    try:
        return [text(each, name) for each in _items(value)]
    except ProvisionError:
        raise unusable(name, "a list of texts") from None


def _parts(listed: str) -> list[str]:
    """`-e NAME=[a,b]` gives text, with its brackets."""
    listed = _narrow(listed)
    inside = listed[1:-1] if listed.startswith("[") and listed.endswith("]") else listed
    return [found for part in inside.split(",") if (found := part.strip(" '\""))]


def _size(value: object, name: str) -> tuple[str, str]:
    match = _SIZE.fullmatch(_narrow(value).lower())
    if not match or not float(match[1]):
        raise ProvisionError(f"{name} is {value}.", "Give a size with its unit, such as 8g.")
    return match[1], match[2]
