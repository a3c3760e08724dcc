"""CANN: whether a host takes it, its packages, and the wheels for its Python."""

import io
import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import pytest
from ansible_collections.npuops.provision.plugins.plugin_utils.findings import Findings
from ansible_collections.npuops.provision.plugins.plugin_utils.plan import cann, disk

from tests.unit.plan.cann_facts import INSTALLED_CANN, NO_CANN, PYTHON
from tests.unit.plan.hosts import DATA, GIB
from tests.unit.plan.tables import assert_findings, table

TOOLKIT = "Ascend-cann-toolkit_8.5.0_linux-aarch64.run"
OPS = "Ascend-cann-910b-ops_8.5.0_linux-aarch64.run"
NNAL = "Ascend-cann-nnal_8.5.0_linux-aarch64.run"
OLD_TOOLKIT, OLD_NNAL = (name.replace("8.5.0", "8.3.RC1") for name in (TOOLKIT, NNAL))
KERNELS = "Ascend-cann-kernels-910b_8.3.RC1_linux-aarch64.run"
OPS_310P = OPS.replace("910b", "310p")
PURE, BINARY = "py3-none-any", "cp311-cp311-manylinux2014_aarch64"


@pytest.fixture
def site(site):
    """No CANN yet, but its files, consent to its licence and a Python that lacks nothing."""
    site.host["cann"] = {**NO_CANN, "python": INSTALLED_CANN["python"]}
    return site.no_files().add(TOOLKIT, OPS).only("cann").driver().set(cann_accept_licence=True)


def judge(site, needed=True):
    """The role's own plan and findings, without those of the planners around it."""
    site.plan()
    case = site.case
    case.findings, case.disk_needs = Findings(), []
    plan = cann.plan(case, needed, needs_operators=needed)
    disk.judge(case)
    return json.loads(json.dumps({**plan, "findings": [asdict(each) for each in case.findings]}))


def installed(site, **changes):
    return site.facts("cann", **{**INSTALLED_CANN, **changes})


def older(site, **changes):
    return installed(site, toolkit="8.3.RC1", ops="8.3.RC1", **changes)


def replacing(site):
    return site.set(cann_allow_replace=True)


@table(
    ("choice", "roles", "needed", "active"),
    {
        "a host that only runs containers": ("auto", ["cann", "docker_engine"], False, False),
        "something is built on it": ("auto", ["cann", "docker_engine"], True, True),
        "the role runs alone": ("auto", ["cann"], False, True),
        "asked for": (True, ["cann", "docker_engine"], False, True),
        "asked for on the command line": ("true", ["cann", "docker_engine"], False, True),
        "declined": (False, ["cann"], True, False),
        "declined on the command line": ("false", ["cann"], True, False),
    },
)
def test_who_takes_cann(site, choice, roles, needed, active):
    plan = judge(site.only(*roles).set(cann_install=choice), needed)
    assert (plan["active"], plan["installs"], plan["version"]) == (active, active, "8.5.0" if active else None)


def test_an_idle_role_needs_nothing_and_tells_what_the_host_has(site):
    plan = judge(older(site, ops_chips=["310p"]).no_files().set(cann_install=False, cann_accept_licence=False))
    assert (plan["version"], plan["findings"]) == ("8.3.RC1", [])


@table(
    ("arrange", "files", "findings"),
    {
        "toolkit, then operators": (lambda s: s.add(NNAL), [TOOLKIT, OPS], []),
        "NNAL comes last": (lambda s: s.add(NNAL, OLD_NNAL).set(cann_nnal=True), [TOOLKIT, OPS, NNAL], []),
        "the version chooses the generation": (
            lambda s: s.add(OLD_TOOLKIT, KERNELS).set(cann_version="8.3.rc1"),
            [OLD_TOOLKIT, KERNELS],
            [],
        ),
        "the chip chooses the operators": (lambda s: s.add(OPS_310P).pci("d500", 1), [TOOLKIT, OPS_310P], []),
        "a CANN that is there needs no files or licence": (
            lambda s: installed(s).no_files().set(cann_accept_licence=False),
            [],
            [],
        ),
        "nor is it installed again": (lambda s: installed(s).add(OLD_TOOLKIT), [], []),
        "operators that do not name their chip pass": (lambda s: installed(s, ops_chips=[]), [], []),
        "missing operators are added": (lambda s: installed(s, ops=None).remove(TOOLKIT), [OPS], []),
        "missing NNAL is added": (lambda s: installed(s).add(NNAL).set(cann_nnal=True), [NNAL], []),
        "another version stays without consent": (older, [], ["pending cann-differs: 8.3.RC1 | cann_allow_replace"]),
        "or when it is named": (lambda s: replacing(older(s)).set(cann_version="8.3.RC1"), [], []),
        "consent replaces it": (lambda s: replacing(older(s)), [TOOLKIT, OPS], []),
        "with its NNAL": (
            lambda s: replacing(older(s, nnal="8.3.RC1")).add(NNAL).set(cann_nnal=True),
            [TOOLKIT, OPS, NNAL],
            [],
        ),
        "an NNAL that is left behind": (
            lambda s: replacing(older(s, nnal="8.3.RC1")),
            [TOOLKIT, OPS],
            ["warning cann-nnal-differs: 8.3.RC1 | cann_nnal: true"],
        ),
        "an old NNAL stays without consent": (
            lambda s: installed(s, nnal="8.3.RC1").add(NNAL).set(cann_nnal=True),
            [],
            ["pending cann-nnal-differs: cann_allow_replace"],
        ),
        "a replacement that was cut is finished": (
            lambda s: replacing(installed(s, ops="8.3.RC1", nnal="8.3.RC1")).add(NNAL).set(cann_nnal=True),
            [OPS, NNAL],
            [],
        ),
        "consent replaces another chip's operators": (lambda s: replacing(installed(s, ops_chips=["310p"])), [OPS], []),
        "there is no way back to the older tree": (
            lambda s: replacing(installed(s)).no_files().add(OLD_TOOLKIT, KERNELS),
            [],
            ["pending cann-differs: uninstall"],
        ),
        "a private install": (lambda s: installed(s, private=True), [], ["warning cann-private: --install-for-all"]),
    },
)
def test_what_is_installed(site, arrange, files, findings):
    arrange(site)
    plan = judge(site)
    assert_findings(plan, findings)
    assert [each["dest"] for each in plan["packages"]] == [f"{DATA}/downloads/{name}" for name in files]
    assert plan["installs"] == bool(files)
    assert plan["version"] == (files[0].split("_")[1] if files else site.host["cann"]["toolkit"])


@table(
    ("arrange", "findings"),
    {
        "no licence": (lambda s: s.set(cann_accept_licence=False), ["cann-licence: cann_accept_licence: true"]),
        "no licence for the operators": (
            lambda s: installed(s, ops=None).set(cann_accept_licence=False),
            ["cann-licence: cann_accept_licence"],
        ),
        "everything at once": (
            lambda s: s.no_files().set(cann_accept_licence=False),
            ["package-missing: toolkit_VERSION", "package-missing: 910b-ops_VERSION", "cann-licence: licence"],
        ),
        "two toolkits": (lambda s: s.add(OLD_TOOLKIT, KERNELS), ["package-ambiguous: cann_version"]),
        "operators of another version": (
            lambda s: s.remove(OPS).add(KERNELS, OPS_310P),
            [f"cann-ops-mismatch: are version 8.3.RC1 | toolkit is 8.5.0 | {OPS}"],
        ),
        "operators for another chip": (lambda s: s.remove(OPS).add(OPS_310P), [f"package-wrong-chip: 310p | {OPS}"]),
        "a damaged toolkit hides nothing": (
            lambda s: s.write(TOOLKIT, b"<html>").remove(OPS).add(KERNELS),
            ["package-damaged: HTML", "cann-ops-mismatch: 8.3.RC1"],
        ),
        "the older name of the operators": (lambda s: s.no_files().add(OLD_TOOLKIT), [f"package-missing: {KERNELS}"]),
        "an alpha has the older name": (
            lambda s: s.no_files().add(TOOLKIT.replace("8.5.0", "8.5.0.alpha002")),
            ["package-missing: kernels-910b_8.5.0.alpha002"],
        ),
        "the A3's name": (lambda s: s.remove(OPS).pci("d803", 8), ["package-missing: Ascend-cann-A3-ops_8.5.0"]),
        "the A3's older name": (
            lambda s: s.no_files().add(OLD_TOOLKIT).pci("d803", 8),
            ["package-missing: Atlas-A3-cann-kernels_8.3.RC1"],
        ),
        "an RPM": (
            lambda s: s.remove(TOOLKIT).add("Ascend-cann-toolkit-8.5.0-linux.aarch64.rpm"),
            ["package-missing: is not in the form run"],
        ),
        "NNAL of another version": (lambda s: s.add(OLD_NNAL).set(cann_nnal=True), [f"package-missing: {NNAL}"]),
        "installed operators of another version": (
            lambda s: installed(s, ops="8.3.RC1"),
            [f"cann-ops-mismatch: version 8.3.RC1 | cann_allow_replace | {OPS}"],
        ),
        "installed operators for another chip": (
            lambda s: installed(s, ops_chips=["310p"]),
            ["cann-ops-mismatch: for the 310p | has the 910b"],
        ),
        "no operators at all": (lambda s: installed(s, ops=None).no_files(), [f"package-missing: {OPS}"]),
        "no NPU": (lambda s: s.pci("d802", 0).chips([]), ["cann-no-chip: no NPU | cann_install: false"]),
        "no room": (lambda s: s.disk("/", 8 * GIB), ["disk-full: the installed CANN 10.0 GiB"]),
        "requirements that pip would fetch or obey": (
            lambda s: s.set(cann_python_packages=["--pre", "a @ file:///a.whl"]),
            ["setting-invalid: '--pre'", "setting-invalid: file:///a.whl"],
        ),
        "no Python": (lambda s: s.facts("cann", python=None), ["cann-python-missing: no python3"]),
    },
)
def test_refusals(site, arrange, findings):
    arrange(site)
    assert_findings(judge(site), [f"blocking {each}" for each in findings])


def test_missing_operators_only_warn_when_nothing_is_built_on_them(site):
    assert_findings(judge(installed(site, ops=None).no_files(), needed=False), [f"warning package-missing: {OPS}"])


def wheel(release, *requires, tag=PURE, python=">=3"):
    fields = [f"Requires-Python: {python}", *(f"Requires-Dist: {each}" for each in requires)]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(f"{release}.dist-info/METADATA", "\n".join(fields))
        archive.writestr("vendored/other-1.dist-info/METADATA", "Requires-Dist: absent")
    return f"some/folder/{release}-{tag}.whl", content.getvalue()


def wanting(site, requirements, wheels, has=None):
    for name, content in wheels:
        site.write(name, content)
    return site.set(cann_python_packages=requirements).facts("cann", python={**PYTHON, "packages": has or {}})


@table(
    ("requirements", "wheels", "has", "chosen"),
    {
        "only what is missing": (["a", "B_b"], [wheel("a-1"), wheel("b_b-2")], {"b-b": "1"}, "a-1"),
        "with its dependencies": (["a"], [wheel("a-1", "b", "c"), wheel("b-1", "a")], {"c": "1"}, "a-1 b-1"),
        "the newest that is allowed": (["a<3"], [wheel("a-1"), wheel("a-2"), wheel("a-3")], {}, "a-2"),
        "for the host's Python": (["a"], [wheel("a-1", tag=BINARY), wheel("a-2", python=">=3.12")], {}, "a-1"),
        "the stable ABI": (["a"], [wheel("a-1", tag="cp36-abi3-manylinux_2_28_aarch64")], {}, "a-1"),
        "markers are the host's": (
            ["a", "d; python_version < '3.11'"],
            [wheel("a-1", "b; platform_machine == 'aarch64'", "c; platform_machine == 'x86_64'"), wheel("b-1")],
            {},
            "a-1 b-1",
        ),
        "extras": (["a[x]"], [wheel("a-1", "b; extra == 'x'", "c; extra == 'y'"), wheel("b-1")], {}, "a-1 b-1"),
        "a later limit undoes a choice": (["a", "b"], [wheel("a-1"), wheel("a-2"), wheel("b-1", "a<2")], {}, "a-1 b-1"),
        "an older wheel suits a limit": (
            ["b", "a<2"],
            [wheel("a-1"), wheel("a-2"), wheel("b-1", "a"), wheel("b-2", "a>=2")],
            {},
            "b-1 a-1",
        ),
        "an older wheel suits the host": (["b"], [wheel("b-1", "a"), wheel("b-2", "a>=2")], {"a": "1"}, "b-1"),
        "a distribution's own version": (["a"], [wheel("a-1", "b>=1")], {"b": "1.0-ubuntu1"}, "a-1"),
        "a stray name": (["a"], [wheel("a-1"), ("a.whl", b"")], {}, "a-1"),
    },
)
def test_wheels_are_chosen(site, requirements, wheels, has, chosen):
    plan = judge(wanting(site, requirements, wheels, has))
    assert_findings(plan, [])
    names = [Path(path).name for path in plan["wheels"]["src"]]
    assert ["-".join(name.split("-")[:2]) for name in names] == chosen.split()
    assert plan["wheels"]["paths"] == [f"{plan['wheels']['dest']}/{name}" for name in names]


@table(
    ("wheels", "words"),
    {
        "none": ([], "Python 3.11 on aarch64 lacks a, | There are no wheels"),
        "another architecture": ([wheel("a-1", tag=BINARY.replace("aarch64", "x86_64"))], "x86_64.whl is for another"),
        "another Python": ([wheel("a-1", tag=BINARY.replace("311", "312"))], "is for another Python"),
        "a newer glibc": ([wheel("a-1", tag="cp311-cp311-manylinux_2_39_aarch64")], "is for another"),
        "another version": ([wheel("a-2")], "No wheel gives a<2. | is another version"),
        "a dependency is missing": ([wheel("a-1", "b>1")], f"No wheel gives b>1, which a-1-{PURE}.whl needs"),
        "a dependency would be replaced": ([wheel("a-1", "old>1")], "needs old>1; the host has 1 | old==1`"),
        "limits that exclude each other": ([wheel("a-1", "b"), wheel("b-1", "a>1")], "No wheel gives a<2,>1"),
        "cut short": ([(wheel("a-1")[0], wheel("a-1")[1][:-30])], "cut short"),
        "a web page": ([(wheel("a-1")[0], b"<html>")], "HTML page"),
        "bad metadata": ([wheel("a-1", "b >>> 1")], "no valid metadata"),
    },
)
def test_wheels_are_refused(site, wheels, words):
    plan = judge(wanting(site, ["a<2"], wheels, {"old": "1"}))
    assert_findings(plan, [f"blocking cann-python-missing: {words}"])


def test_the_fix_is_the_whole_command(site):
    (finding,) = judge(wanting(site, ["a<2", "b", "c"], [], {"b": "1"}))["findings"]
    assert finding["fix"].split("`")[1] == (
        "pip download --only-binary=:all: --python-version=3.11 --platform=manylinux2014_aarch64 "
        f"--platform=manylinux_2_17_aarch64 --platform=manylinux_2_28_aarch64 --dest={site.folder}/wheels 'a<2' c"
    )


@table(
    ("wheels", "has", "gets_wheels", "findings"),
    {
        "its wheels are there": ([wheel("a-1")], {"pip": "23"}, True, []),
        "they are not": ([], {"pip": "23"}, False, ["warning cann-python-missing: pip download"]),
        "some are not": ([wheel("a-1", "b")], {"pip": "23"}, False, ["warning cann-python-missing: gives b"]),
        "there is no pip": ([wheel("a-1")], {}, False, ["warning cann-python-missing: python3-pip"]),
        "it has another version": ([wheel("a-1")], {"a": "2"}, False, ["warning cann-python-differs: a 2, not a<2"]),
    },
)
def test_python_never_stops_an_adopted_cann(site, wheels, has, gets_wheels, findings):
    plan = judge(wanting(installed(site), ["a<2"], wheels, has).set(cann_accept_licence=False))
    assert_findings(plan, findings)
    assert (plan["installs"], plan["wheels"] is not None) == (False, gets_wheels)
