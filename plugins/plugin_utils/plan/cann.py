# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether the host takes CANN, and which of toolkit, operators and NNAL to install."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils.cann import is_ops_generation
from ...module_utils.hdk import DEFAULT_ROOT
from ...module_utils.versions import same_version
from ..file_store import Download, Wanted
from ..findings import BLOCKING, WARNING
from . import cann_python
from .case import Case, Plan

_SOURCE = "hiascend.com/developer/download/community"
_INSTALLED_BYTES = 10 * 2**30  # What Huawei's own deployer asks for.
_CONSENT = "Set cann_allow_replace: true"


def plan(case: Case, needed: bool, *, needs_operators: bool) -> Plan:
    """`needed` says that something in this run is built on CANN. Only llama.cpp's back end is known to need more."""
    host = case.host["cann"]
    idle: Plan = {"active": False, "version": host["toolkit"], "installs": False, "packages": [], "wheels": None}
    if not _is_active(case, needed):
        return idle
    if case.chip is None:
        seen = "CANN's operators are chosen by the chip, and the host has no NPU, or NPUs of several families."
        case.findings.block("cann-no-chip", seen, "Check that this is the right host, or set cann_install: false.")
        return {**idle, "active": True}

    wanted = _wanted(case, "toolkit", "CANN toolkit", "Ascend-cann-toolkit", case.settings["cann_version"])
    wanted = replace(wanted, version_variable="cann_version")
    if _takes_toolkit(case, wanted):
        toolkit = case.pick(wanted)
        # A damaged file still tells its version, so the other packages are judged in the same run.
        version = toolkit.version if toolkit else wanted.version or _only(case.files.versions(wanted))
        downloads = [toolkit, *_with_new_toolkit(case, version)]
        # A board's image has run its own CANN with the Python that it has.
        wheels = cann_python.plan(case, WARNING if case.board and host["toolkit"] else BLOCKING, gets_pip=True)
    else:
        version = host["toolkit"]
        assert version is not None
        _judge_access(case)
        downloads = [_ops_to_add(case, version, needs_operators), _nnal_to_add(case, version)]
        wheels = cann_python.plan(case, WARNING, gets_pip=any(downloads))
    installs = any(downloads) or not host["toolkit"]
    if installs:
        _judge_install(case)
    return {
        "active": True,
        "version": version,
        "installs": installs,
        "packages": [_package(case, each) for each in downloads if each],
        "wheels": wheels,
    }


def version_for(case: Case, earlier: Plan, user: str) -> str | None:
    """The toolkit that the host will have by the time that `user` needs it."""
    if earlier.get("cann", {}).get("active"):
        version: str | None = earlier["cann"]["version"]
        return version
    if not (case.host["cann"]["toolkit"] and case.host["cann"]["environment"]):
        seen = f"{user} needs CANN, which the cann role has not set up on this host."
        case.findings.block("cann-not-working", seen, "Run the cann role too, without cann_install: false.")
    return case.host["cann"]["toolkit"]


def _is_active(case: Case, needed: bool) -> bool:
    choice = case.settings["cann_install"]
    if choice != "auto":
        return bool(choice)
    return needed or "cann" in case.tagged or set(case.roles) - {"preflight"} == {"cann"}


def _takes_toolkit(case: Case, wanted: Wanted) -> bool:
    installed = case.host["cann"]["toolkit"]
    if installed is None:
        return True
    if case.files.is_satisfied(wanted, installed):
        return False
    others = case.files.versions_asked_for(wanted)
    seen = f"The host has CANN {installed}, not {' or '.join(others)}. It was kept."
    if is_ops_generation(installed) and not any(map(is_ops_generation, others)):
        fix = "An older generation would lie unused beside it. To go back, uninstall it by hand and run again."
        case.findings.defer("cann-differs", seen, fix)
        return False
    if not case.settings["cann_allow_replace"]:
        case.findings.defer("cann-differs", seen, f"{_CONSENT} to replace it, or cann_version: {installed} to keep it.")
        return False
    return True


def _with_new_toolkit(case: Case, version: str | None) -> list[Download | None]:
    if version is None and case.files.of_kind("cann_ops"):
        return []  # They cannot be judged until the toolkit is settled.
    ops = _pick_ops(case, version, BLOCKING)
    if case.settings["cann_nnal"]:
        return [ops, _pick_nnal(case, version)]
    _judge_unmanaged_nnal(case, version)
    return [ops]


def _ops_to_add(case: Case, toolkit: str, needed: bool) -> Download | None:
    assert case.chip is not None
    if case.host["cann"]["ops"] is None:
        return _pick_ops(case, toolkit, BLOCKING if needed else WARNING)
    if not (seen := ops_mismatch(case, toolkit)):
        return None
    if case.settings["cann_allow_replace"]:
        return _pick_ops(case, toolkit, BLOCKING)
    fix = f"{_CONSENT}, with {_wanted_ops(case, toolkit).example} among the files."
    case.findings.block("cann-ops-mismatch", seen, fix)
    return None


def ops_mismatch(case: Case, toolkit: str) -> str | None:
    installed, chips = case.host["cann"]["ops"], case.host["cann"]["ops_chips"]
    if chips and case.chip and case.chip.family not in chips:
        built_for = " and ".join(chips)
        return f"The installed CANN operators are for the {built_for}, and this host has the {case.chip.family}."
    if installed and not same_version(installed, toolkit):
        return f"The installed CANN operators are version {installed}, and the toolkit is {toolkit}."
    return None


def _nnal_to_add(case: Case, toolkit: str) -> Download | None:
    installed = case.host["cann"]["nnal"]
    if not case.settings["cann_nnal"]:
        _judge_unmanaged_nnal(case, toolkit)
    elif installed is None or (case.settings["cann_allow_replace"] and not same_version(installed, toolkit)):
        return _pick_nnal(case, toolkit)
    elif not same_version(installed, toolkit):
        case.findings.defer("cann-nnal-differs", _nnal_differs(installed, toolkit), f"{_CONSENT} to replace it.")
    return None


def _judge_unmanaged_nnal(case: Case, toolkit: str | None) -> None:
    installed = case.host["cann"]["nnal"]
    if installed and toolkit and not same_version(installed, toolkit):
        fix = f"{_CONSENT} and cann_nnal: true to replace it, or uninstall it."
        case.findings.warn("cann-nnal-differs", _nnal_differs(installed, toolkit), fix)


def _nnal_differs(installed: str, toolkit: str) -> str:
    return f"The host's NNAL {installed} does not suit CANN {toolkit}, and is left out of the environment."


def _pick_ops(case: Case, toolkit: str | None, severity: str) -> Download | None:
    wanted = _wanted_ops(case, toolkit)
    others = case.files.versions(replace(wanted, version=None))
    if others and not case.files.versions(wanted):
        seen = f"The CANN operators in {case.files} are version {' and '.join(others)}, and the toolkit is {toolkit}."
        case.findings.add(severity, "cann-ops-mismatch", seen, f"The two must be the same. {wanted.advice}")
        return None
    return case.pick(wanted, severity)


def _pick_nnal(case: Case, toolkit: str | None) -> Download | None:
    return case.pick(_wanted(case, "nnal", "CANN NNAL package", "Ascend-cann-nnal", toolkit))


def _wanted_ops(case: Case, toolkit: str | None) -> Wanted:
    assert case.chip is not None
    return wanted_ops(case.chip.family, case.host["system"]["arch"], toolkit)


def wanted_ops(family: str, arch: str, toolkit: str | None) -> Wanted:
    if toolkit is None or is_ops_generation(toolkit):
        stem = f"Ascend-cann-{'A3' if family == 'a3' else family}-ops"
    else:
        stem = "Atlas-A3-cann-kernels" if family == "a3" else f"Ascend-cann-kernels-{family}"
    return replace(wanted_package("ops", "CANN operator package", stem, toolkit, arch), chip=family)


def _wanted(case: Case, component: str, title: str, stem: str, version: str | None) -> Wanted:
    return wanted_package(component, title, stem, version, case.host["system"]["arch"])


def wanted_package(component: str, title: str, stem: str, version: str | None, arch: str) -> Wanted:
    example = f"{stem}_{version or 'VERSION'}_linux-{arch}.run"
    return Wanted(f"cann_{component}", title, example, _SOURCE, arch, version=version, formats=["run"])


def _judge_access(case: Case) -> None:
    if case.host["cann"]["private"]:
        case.findings.warn(
            "cann-private",
            f"The CANN in {case.host['cann']['root']} is closed to other users, so a service may fail to load it.",
            "Open its folders to them, or uninstall it and run again, which installs it with --install-for-all.",
        )


def _judge_install(case: Case) -> None:
    if not case.settings["cann_accept_licence"]:
        case.findings.block(
            "cann-licence",
            "Installing CANN unattended accepts Huawei's licence for it, which only you can do.",
            f"Read the licence at {_SOURCE}, and set cann_accept_licence: true if you agree.",
        )
    if case.host["cann"]["root"] == DEFAULT_ROOT:
        case.need_room(DEFAULT_ROOT, _INSTALLED_BYTES, "the installed CANN")


def _package(case: Case, download: Download) -> Plan:
    return {
        "component": download.artifact.kind.removeprefix("cann_"),
        "version": download.version,
        "chip": download.artifact.chip,
        **case.delivery(download.path),
    }


def _only(versions: list[str]) -> str | None:
    return versions[0] if len(versions) == 1 else None
