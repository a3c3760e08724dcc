# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads the collection's own YAML files. Inventories are Ansible's to read."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from ..module_utils.errors import ProvisionError
from ..module_utils.limits import MAX_DEPTH, MAX_EXPANDED_VALUES, MAX_YAML_BYTES
from ..module_utils.parsing import LimitError, as_text, check_nesting, read_bytes

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def load_yaml(path: Path) -> Any:
    text = as_text(read_bytes(path, MAX_YAML_BYTES))
    try:
        _measure(text, path)
        document = yaml.load(text, Loader=_LOADER)
    except LimitError:
        raise
    except (yaml.YAMLError, ValueError) as error:  # The latter for a date such as 2026-13-01.
        cause = f"{path} is not valid YAML: {' '.join(str(error).split())}."
        raise ProvisionError(cause, "Correct it, or install the collection again.") from None
    check_nesting(document, path)
    return document


def _measure(text: str, path: Path) -> None:
    """Before anything is built: libyaml's loader recurses in C, and a merge key copies what its alias names."""
    count = 0
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, Loader=_LOADER):
        if isinstance(event, yaml.ScalarEvent):
            count += 1
        elif isinstance(event, yaml.AliasEvent):
            count += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, count))
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unclosed.pop()
            sizes[anchor] = count - start
        if len(unclosed) > MAX_DEPTH:
            raise LimitError(path, MAX_DEPTH, "levels of nesting")
        if count > MAX_EXPANDED_VALUES:
            raise LimitError(path, MAX_EXPANDED_VALUES, "values")
