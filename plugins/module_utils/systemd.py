# SPDX-License-Identifier: GPL-3.0-or-later
"""Units: their state, their files, and starting them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from .changes import Changes
from .command import TIMED_OUT, check, run, tail
from .errors import ProvisionError
from .files import parse_pairs, read_text
from .parsing import last_number

UNIT_FOLDER = Path("/etc/systemd/system")
_BOOTED = Path("/run/systemd/system")
_UNKNOWN = "unknown"  # The ActiveState while systemd does not answer, as when an upgrade re-executes it.
_NO_ANSWER = re.compile(r"connect to|connection|connected|timed out|timeout", re.IGNORECASE)
_PROPERTIES = "ActiveState,FragmentPath,InvocationID,LoadState,MainPID,NeedDaemonReload,Result,UnitFileState"


def show(unit: str) -> dict[str, str]:
    answer = run(["systemctl", "show", f"--property={_PROPERTIES}", "--", unit])
    is_silent = answer.status == TIMED_OUT or (not answer.ok and _NO_ANSWER.search(answer.stderr) and _BOOTED.is_dir())
    return {"ActiveState": _UNKNOWN} if is_silent else parse_pairs(answer.stdout)


def is_active(unit: str) -> bool:
    if (state := show(unit).get("ActiveState")) == _UNKNOWN:
        raise ProvisionError(f"systemd did not say whether {unit} runs.", "Run again once `systemctl status` answers.")
    return state == "active"


def is_busy(unit: str) -> bool:
    """Running, about to, or not known to have stopped. Between two tries a unit is `activating`."""
    return show(unit).get("ActiveState") in ("activating", "active", "deactivating", "reloading", _UNKNOWN)


def names_matching(pattern: str) -> set[str]:
    """What the * stands for, in each unit that has a file or is running."""
    loaded = run(["systemctl", "list-units", "--plain", "--no-legend", "--state=active,activating", pattern])
    units = {path.name for path in UNIT_FOLDER.glob(pattern)}
    units |= {name for name in re.findall(r"^ *(\S+)", loaded.stdout, re.MULTILINE) if fnmatchcase(name, pattern)}
    prefix, suffix = pattern.split("*")
    return {unit[len(prefix) : -len(suffix)] for unit in units}


def process_variables(unit: str) -> dict[str, str]:
    """The environment of the unit's main process. Empty when there is none."""
    return dict(each.partition("=")[::2] for each in _of_process(unit, "environ") if each)


def process_arguments(unit: str) -> list[str]:
    return _of_process(unit, "cmdline")


def _of_process(unit: str, part: str) -> list[str]:
    try:
        pid = last_number(show(unit).get("MainPID", "")) or 0
        return (read_text(f"/proc/{pid}/{part}") or "").split("\0")[:-1]
    except ProcessLookupError:
        return []


def systemctl(verb: str, unit: str, timeout: float = 600) -> None:
    result = run(["systemctl", verb, "--", unit], timeout=timeout)
    if not result.ok:
        journal = run(["journalctl", "--no-pager", "--output=cat", "--lines=30", f"--unit={unit}"]).stdout
        raise ProvisionError(
            f"`systemctl {verb} {unit}` failed:\n{tail(result.output + chr(10) + journal)}\n",
            f"`journalctl -u {unit}` has the whole log. Put the cause right and run again.",
        )


def reload_if_stale(changes: Changes, unit: str) -> dict[str, str]:
    """Has systemd read the unit's current file, and returns its state."""
    state = show(unit)
    stale = state.get("NeedDaemonReload") == "yes" or state.get("LoadState") != "loaded"
    if stale and changes.do("reload systemd"):
        check(["systemctl", "daemon-reload"])
        return show(unit)
    return state


def enable(changes: Changes, unit: str) -> None:
    state = reload_if_stale(changes, unit)
    if state.get("UnitFileState") != "enabled" and changes.do(f"enable {unit}"):
        if state.get("UnitFileState") == "static":  # A hand-written unit may have no [Install] section.
            check(["systemctl", "add-wants", "multi-user.target", unit])
        else:
            systemctl("enable", unit)


def start(changes: Changes, unit: str) -> None:
    if not is_active(unit) and changes.do(f"start {unit}"):
        systemctl("start", unit)


def stop(changes: Changes, unit: str) -> None:
    if is_busy(unit) and changes.do(f"stop {unit}"):
        systemctl("stop", unit)


def remove(changes: Changes, unit: str, *other_files: Path) -> None:
    if changes.do(f"remove {unit}"):
        retire(unit, [UNIT_FOLDER / unit, *other_files])


def retire(unit: str, files: Iterable[Path] = ()) -> None:
    """Stops and disables a unit, even one whose file has gone, and deletes these files."""
    if is_busy(unit):
        systemctl("stop", unit)
    for path in [*UNIT_FOLDER.glob(f"*.wants/{unit}"), *files]:
        path.unlink(missing_ok=True)
    check(["systemctl", "daemon-reload"])
    run(["systemctl", "reset-failed", "--", unit])


def quoted(word: str) -> str:
    """One word of a unit file. In a command line, double each $ first."""
    word = word.replace("%", "%%")
    if re.fullmatch(r"[\w@%+=:,./-]+", word, re.ASCII):
        return word
    escaped = re.sub(r'["\\]', r"\\\g<0>", word)
    return '"{}"'.format(re.sub(r"[\x00-\x1f\x7f]", lambda match: f"\\x{ord(match[0]):02x}", escaped))
