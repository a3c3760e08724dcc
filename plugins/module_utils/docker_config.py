# SPDX-License-Identifier: GPL-3.0-or-later
"""daemon.json, which other software writes to as well."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .errors import ProvisionError
from .files import read_text, write_text
from .parsing import LimitError, as_text, parse_json

CONFIG = Path("/etc/docker/daemon.json")
DEFAULT_ROOT = "/var/lib/docker"
LOG_ROTATION = {"max-size": "100m", "max-file": "3"}


def read_config() -> dict[str, Any]:
    fix = "Correct the file by hand; it may hold other software's settings, so it is not replaced."
    try:
        config = parse_json(as_text(read_text(CONFIG) or "").strip() or "{}", CONFIG)
    except LimitError as error:
        raise ProvisionError(error.cause, fix) from None
    except ValueError as error:
        raise ProvisionError(f"{CONFIG} is not valid JSON: {error}.", fix) from None
    if not isinstance(config, dict):
        raise ProvisionError(f"{CONFIG} does not hold a JSON object.", fix)
    return config


def write_config(config: Mapping[str, Any]) -> None:
    write_text(CONFIG, json.dumps(config, indent=2, ensure_ascii=False) + "\n")


def flag_value(flags: Sequence[str], name: str) -> str | None:
    """The value of `--name=value` or `--name value` on dockerd's command line."""
    for flag, following in zip(flags, [*flags[1:], ""]):
        if flag == f"--{name}":
            return following
        if flag.startswith(f"--{name}="):
            return flag.partition("=")[2]
    return None


def wanted_config(
    current: Mapping[str, Any], options: Mapping[str, Any], data_root: str | None, flags: Sequence[str]
) -> dict[str, Any]:
    """The current settings with the operator's on top, and log rotation wherever nobody has chosen otherwise.

    dockerd refuses to start when the file repeats one of its flags, so those are left out.
    """
    config = _merge(current, options)
    if data_root not in (None, config.get("data-root", DEFAULT_ROOT)) and flag_value(flags, "data-root") is None:
        config["data-root"] = data_root
    driver = config.get("log-driver") or flag_value(flags, "log-driver") or "json-file"
    log_options = config.get("log-opts") or {}
    if not isinstance(log_options, Mapping):
        raise ProvisionError("Docker's log-opts is not a mapping.", "Write it as in {max-size: 1g}.")
    if driver == "json-file" and flag_value(flags, "log-opt") is None:
        config["log-opts"] = {**LOG_ROTATION, **log_options}
    elif driver not in ("json-file", "local") and log_options.items() >= LOG_ROTATION.items():
        # No other driver knows these, and dockerd does not start with an unknown one.
        config["log-opts"] = {key: value for key, value in log_options.items() if key not in LOG_ROTATION}
        if not config["log-opts"]:
            del config["log-opts"]
    if config.get("log-opts"):
        # dockerd takes only strings here, and YAML makes a number of `max-file: 5`.
        typed = config["log-opts"].items()
        config["log-opts"] = {key: value if isinstance(value, str) else json.dumps(value) for key, value in typed}
    return config


def _merge(base: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in extra.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, Mapping):
            merged[key] = _merge(base[key] if isinstance(base.get(key), Mapping) else {}, value)
        else:
            merged[key] = value
    return merged
