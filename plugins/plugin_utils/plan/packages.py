# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of the system's packages are missing, and which disc or mirror has them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils.disc_repo import describe_disc, package_name
from ...module_utils.records import Disc
from ..findings import BLOCKING, WARNING
from . import apt_packages
from .case import Case, Plan
from .kernel import headers_package

DRIVE = "/dev/sr0"
Names = Mapping[str, list[str]]  # Packages, by the role that needs them.
# The key of a role's plan without which it needs none.
_HAS_WORK = {"docker_engine": "active", "cann": "installs", "llama_cpp": "compiles", "ascend_blas": "compiles"}


@dataclass(frozen=True)
class Source:
    title: str
    offers: Sequence[str]  # Package files.
    key: str | None = None
    on_host: str | None = None
    on_controller: Path | None = None

    def has(self, package: str) -> bool:
        return any(package in (package_name(file), file.removesuffix(".rpm")) for file in self.offers)


def to_look_for(roles: Collection[str], settings: Mapping[str, Any], known: Names) -> list[str]:
    return [name for names in _by_role(roles, settings, known).values() for name in names]


def discs_on_host(settings: Mapping[str, Any]) -> list[str]:
    iso = settings["os_repo_iso"]
    return [DRIVE] if iso == "auto" else [iso] if iso.startswith("/") else []


def plan(case: Case, earlier: Plan) -> Plan:
    """`ask_mirrors` in the result means that it is not final: the host's repositories must be asked first."""
    missing = _missing_by_role(case, earlier)
    needed = [name for names in missing.values() for name in names]
    nothing: Plan = {"disc": None, "from_disc": False, "install": {role: [] for role in missing}, "ask_mirrors": False}
    nothing |= {"debs": [], "from_folder": None}
    urgent = _urgent(case, earlier, missing)
    if case.host["system"]["apt"]:
        uses_files = _uses_discs(case) and case.settings["os_repo_iso"] != "none"
        return {**nothing, **apt_packages.plan(case, missing, urgent, uses_files=uses_files)}
    if not case.host["system"]["dnf"]:
        seen = f"{case.host['system']['name']} has no dnf or apt, so no packages can be checked or installed."
        fix = "Use openEuler or Ubuntu, or leave these roles out."
        case.findings.add(_severity(needed, urgent), "system-unsupported", seen, fix)
        return nothing

    refused: list[tuple[str, str]] = []
    only_for_the_disc = not missing  # No role here installs anything, so the repository is the purpose.
    sources = list(_discs(case, needed, refused, fetch=bool(needed) or only_for_the_disc))
    named = _uses_discs(case) and case.settings["os_repo_iso"] not in ("auto", "none")
    if named:
        # An ISO among the files and its copy on the host stand in for each other.
        for code, seen in [] if sources else refused:
            severity = BLOCKING if only_for_the_disc else _severity(needed, urgent)
            case.findings.add(severity, code, seen, _disc_advice(case))
    elif only_for_the_disc and not sources:
        for code, seen in refused:
            if code == "disc-wrong":
                case.findings.warn(code, seen, _disc_advice(case))
    elif needed and not any(all(map(source.has, needed)) for source in sources):
        if case.host["packages"]["mirrors_offer"] is None:
            return {**nothing, "ask_mirrors": True}
        sources.append(Source("the host's repositories", case.host["packages"]["mirrors_offer"]))
    if not sources:
        return nothing

    source = max(sources, key=lambda each: sum(map(each.has, needed)))
    _judge_lacking(case, source, [name for name in needed if not source.has(name)], refused, urgent)
    headers = f"kernel-headers-{case.host['kernel']['running']}"
    pinned = {"kernel-headers": headers} if source.has(headers) else {}
    return {
        **nothing,
        "disc": _disc_plan(case, source),
        "from_disc": source.key is not None,
        "install": {role: [pinned.get(n, n) for n in names if source.has(n)] for role, names in missing.items()},
    }


def _by_role(roles: Collection[str], settings: Mapping[str, Any], known: Names) -> dict[str, list[str]]:
    names = {**known, "toolchain": [*known.get("toolchain", []), *settings["toolchain_extra_packages"]]}
    return {role: list(dict.fromkeys(names[role])) for role in names if role in roles}


def _missing_by_role(case: Case, earlier: Plan) -> dict[str, list[str]]:
    known = case.knowledge.packages
    if case.host["system"]["apt"]:
        known = {**{role: [] for role in known}, **case.knowledge.apt_packages}
    # A board's driver comes with its image, so there is nothing to build it with.
    has_no_build = case.board or (case.is_cpu_only and case.host["system"]["apt"])
    wanted = _by_role(case.roles, case.settings, {**known, "toolchain": []} if has_no_build else known)
    for role, has_work in _HAS_WORK.items():
        if role in wanted and not earlier[role][has_work]:
            wanted[role] = []
    if "toolchain" in wanted and not (case.is_cpu_only or case.board):
        wanted["toolchain"] = list(dict.fromkeys([*wanted["toolchain"], *_for_modules(case)]))
    if "docker_engine" in wanted and not case.host["system"]["apparmor"]:
        wanted["docker_engine"] = [name for name in wanted["docker_engine"] if name != "apparmor"]
    return {
        role: [name for name in names if name in case.host["packages"]["missing"]] for role, names in wanted.items()
    }


def _for_modules(case: Case) -> list[str]:
    """What building for the running kernel takes."""
    kernel = case.host["kernel"]
    beside = kernel["compiler"] if case.host["system"]["apt"] else "kernel-headers"
    return [*([beside] if beside else []), *([] if kernel["has_headers"] else [headers_package(case)])]


def _builds_driver(case: Case, earlier: Plan) -> bool:
    builds = earlier["npu_driver"]["builds"] if case.chip and "npu_driver" in earlier else not case.driver_works
    return bool(builds) and not (case.is_cpu_only or case.board)


def _urgent(case: Case, earlier: Plan, missing: Names) -> set[str]:
    """The packages that the run cannot do without. A host whose driver works is never stopped for a compiler."""
    builds = _builds_driver(case, earlier)
    return {
        *(name for name in missing.get("toolchain", []) if builds or name in case.settings["toolchain_extra_packages"]),
        *([] if case.host["docker"]["daemon"] else missing.get("docker_engine", [])),
        *(name for role, names in missing.items() if role not in ("toolchain", "docker_engine") for name in names),
    }


def _severity(lacking: Collection[str], urgent: set[str]) -> str:
    return WARNING if urgent.isdisjoint(lacking) else BLOCKING


def _uses_discs(case: Case) -> bool:
    return "os_repo" in case.roles and not case.board


def _discs(case: Case, needed: Sequence[str], refused: list[tuple[str, str]], *, fetch: bool) -> Iterator[Source]:
    """The usable discs, the host's own first. Without `fetch`, an ISO is not sent to a host that does not need it."""
    iso, packages = case.settings["os_repo_iso"], case.host["packages"]
    if not _uses_discs(case) or iso == "none":
        return
    configured = packages["configured_disc"]
    on_host = discs_on_host(case.settings)
    if configured and (iso == "auto" or configured == f"{case.data_dir}/downloads/{Path(iso).name}"):
        on_host.insert(0, configured)
    for path in dict.fromkeys(on_host):
        if _is_usable(case, path, packages["discs"][path], refused):
            yield Source(path, packages["discs"][path]["offers"], packages["discs"][path]["key"], on_host=path)
    if not fetch or iso.startswith("/"):
        return
    found = [download.path for download in case.files.of_kind("os_iso")] if iso == "auto" else [case.files.named(iso)]
    for file in found:
        if file is None:
            refused.append(("disc-unreadable", f"There is no {iso} in {case.files}."))
        elif _is_usable(case, file.name, disc := describe_disc(str(file), [*needed, "kernel-devel"]), refused):
            yield Source(file.name, disc["offers"], disc["key"], on_controller=file)


def _is_usable(case: Case, title: str, disc: Disc, refused: list[tuple[str, str]]) -> bool:
    system = case.host["system"]
    if disc["error"]:
        refused.append(("disc-unreadable", disc["error"]))
    elif ((disc["release"] or "").lower(), disc["arch"]) != (system["release"].lower(), system["arch"]):
        is_for = f"{disc['release'] or 'an unknown release'} on {disc['arch'] or 'an unknown architecture'}"
        refused.append(
            ("disc-wrong", f"{title} is for {is_for}, and the host runs {system['release']} on {system['arch']}.")
        )
    else:
        return True
    return False


def _judge_lacking(
    case: Case, source: Source, lacking: list[str], refused: list[tuple[str, str]], urgent: set[str]
) -> None:
    if not source.offers and lacking:
        seen = " ".join([f"No disc or repository has {', '.join(lacking)}.", *(why for _, why in refused)])
        case.findings.add(_severity(lacking, urgent), "no-repository", seen, _disc_advice(case))
        return
    if (headers := headers_package(case)) in lacking:
        lacking.remove(headers)
        others = [
            file[len("kernel-devel-") : -len(".rpm")] for file in source.offers if package_name(file) == "kernel-devel"
        ]
        case.findings.add(
            _severity([headers], urgent),
            "headers-missing",
            f"There are no headers for the running kernel, {case.host['kernel']['running']}, in {source.title}"
            + (f", only for {', '.join(others)}." if others else "."),
            f"Install {headers}.rpm by hand, use a disc or mirror that has it, or boot the disc's kernel.",
        )
    if lacking:
        seen = f"There is no {', '.join(lacking)} in {source.title}."
        fix = "Check the names, or use a disc or mirror that has them."
        case.findings.add(_severity(lacking, urgent), "os-package-missing", seen, fix)


def _disc_plan(case: Case, source: Source) -> Plan | None:
    if source.on_controller:
        delivery = case.delivery(source.on_controller)
        return {"src": delivery["src"], "path": delivery["dest"], "key": source.key}
    return {"src": None, "path": source.on_host, "key": source.key} if source.on_host else None


def _disc_advice(case: Case) -> str:
    system = case.host["system"]
    if case.board:
        return (
            "Give the host a working mirror. Without a network, fetch them with `dnf download --resolve` on a "
            "connected machine with the same image, and install them here with `dnf install ./*.rpm`."
        )
    return (
        f"Attach {system['id']}-{system['release']}-{system['arch']}-dvd.iso as virtual media, or put it in "
        f"{case.files}, or give the host a working mirror. os_repo_iso: auto finds any of these."
    )
