"""From the PCI bus to Docker: each fault gives its own finding, and none for what follows from it."""

import pytest
from ansible_collections.npuops.provision.plugins.module_utils.inspection.driver_state import last_failure
from ansible_collections.npuops.provision.plugins.plugin_utils.doctor.diagnosis import LAYERS

from tests.unit.doctor.patients import DENIED, Patient
from tests.unit.plan.hosts import SP3, SP3_UPDATED, SP4

BUILD_FAILED = last_failure("[ERROR]Driver_ko_install failed, details in : /var/log")
SEVEN = [0, 1, 2, 4, 5, 6, 7]

HEALTHY = {
    "a server": lambda host: host,
    "an Orange Pi with its usual alarm": Patient.orangepi,
    "an RDK": Patient.rdk,
    "a host that serves on its CPU": lambda host: host.bare().pci(0).serving(cards=[], kind="llama_cpp", make=None),
    "a guest with seven cards": lambda host: host.pci(7).chips(SEVEN).set("system", virtual=True),
    "three plug-in cards": lambda host: host.idle().pci(3, subsystem="4000").chips([1, 2, 4]),
    "a working driver on a kernel known to be bad": lambda host: host.set("kernel", running=SP4, next_boot=SP4),
    "modules of unknown names": lambda host: host.set("driver", loaded=False),
    "DKMS's record of the driver": lambda host: host.set("driver", dkms_folder=True),
    "an old failure in the installer's log": lambda host: host.set("driver", install_failure=BUILD_FAILED),
    "a next kernel with modules": lambda host: host.set("kernel", next_boot=SP4).set("npu", built_for=[SP3, SP4]),
    "memory with a process": lambda host: host.chip(3, memory_used_mb=27000).user(3),
    "memory with a node open": lambda host: host.chip(3, memory_used_mb=27000).user(3, by_node=True),
    "the most memory seen idle": lambda host: host.chip(3, memory_used_mb=3438),
    "a Docker that nobody starts": lambda host: (
        host.idle().chips(range(8)).set("engine", state="stopped", expected=False)
    ),
    "a 950, which lacks a node": lambda host: (
        host.idle().pci(8, "d806").chips(range(8)).set("driver", missing_nodes=["/dev/devmm_svm"])
    ),
}
FAULTS = [
    ("pci no-npu!", lambda host: host.unloaded().pci(0)),
    ("pci no-npu!", lambda host: host.bare().pci(0)),
    (
        "pci card-gone!",
        lambda host: host.pci(7).set("npu", chips=host.seen["npu"]["chips"][:7]).dead(DENIED, cards=[7]),
    ),
    ("pci card-gone!", lambda host: host.pci(7).chips(SEVEN).dead("error gathering device information", cards=[3])),
    (
        "pci mixed-chips!",
        lambda host: host.set("npu", pci=host.seen["npu"]["pci"] + host.pci(1, "d500").seen["npu"]["pci"]),
    ),
    ("kernel kernel-changed!", lambda host: host.unloaded().set("kernel", running=SP3_UPDATED, next_boot=SP3_UPDATED)),
    ("kernel kernel-incompatible!", lambda host: host.bare().set("kernel", running=SP4, next_boot=SP4)),
    ("kernel kernel-wants-signatures!", lambda host: host.unloaded().set("kernel", signed_modules_only=True)),
    ("kernel kernel-next-boot", lambda host: host.set("kernel", next_boot=SP4)),
    ("kernel kernel-next-boot", lambda host: host.set("kernel", next_boot=None, installed=[SP3, SP3_UPDATED])),
    ("module driver-missing!", Patient.bare),
    ("module driver-missing!, module dkms-leftover", lambda host: host.bare().set("driver", dkms_folder=True)),
    (
        "module driver-half-installed!, module driver-build-failed",
        lambda host: host.bare().set("driver", begun=True, install_failure=BUILD_FAILED),
    ),
    ("module driver-half-installed!", lambda host: host.unloaded().set("npu", cut=["driver"])),
    ("module driver-half-installed", lambda host: host.set("npu", flaws=["npu-smi is missing"])),
    ("module installer-running!", lambda host: host.bare().set("driver", begun=True, installer_runs=True)),
    ("module module-not-loaded!", Patient.unloaded),
    ("module reboot-pending!", lambda host: host.unloaded().set("npu", reboot_reasons=["driver"])),
    ("module reboot-pending", lambda host: host.set("driver", reboot_asked_by=["firmware"])),
    ("module reboot-pending", lambda host: host.orangepi().set("npu", reboot_reasons=["cores"])),
    ("nodes nodes-missing!", Patient.without_nodes),
    ("nodes nodes-missing!", lambda host: host.chips(SEVEN).dead(DENIED, cards=[3])),
    ("nodes nodes-missing!", lambda host: host.rdk().set("driver", missing_nodes=["/dev/bpu"])),
    (
        "npu-smi npu-smi-hangs!",
        lambda host: host.set("npu", chips=[], error="No answer.").set("driver", npu_smi_hangs=True),
    ),
    ("npu-smi driver-not-working!", Patient.without_npu_smi),
    (
        "npu-smi mount-wrong-kind!",
        lambda host: host.without_npu_smi().set("kinds", **{"/usr/local/bin/npu-smi": "folder"}),
    ),
    ("npu-smi mount-wrong-kind", lambda host: host.set("kinds", **{"/etc/hccn.conf": "folder"})),
    ("npu-smi chip-missing!", lambda host: host.chips(SEVEN).set("npu", nodes=list(range(8))).dead(DENIED, cards=[3])),
    ("npu-smi card-unhealthy!", lambda host: host.chip(1, health="Alarm").dead("aicore timeout")),
    ("npu-smi chip-health", lambda host: host.chip(1, health="Warning")),
    ("npu-smi chip-health", lambda host: host.orangepi().set("npu", health_codes=["80E3A203", "80F18003"])),
    ("npu-smi memory-leaked", lambda host: host.chip(3, memory_used_mb=9835)),
    ("firmware firmware-unpaired", lambda host: host.set("npu", firmware="7.7.0.1.231")),
    ("firmware firmware-unpaired", lambda host: host.set("npu", running_firmware="7.5.0.3.220")),
    (
        "module reboot-pending",
        lambda host: host.set("npu", running_firmware="7.5.0.3.220", reboot_reasons=["firmware"]),
    ),
    ("firmware firmware-half-installed", lambda host: host.set("npu", cut=["firmware"])),
    ("cann cann-ops-mismatch", lambda host: host.set("cann", toolkit="8.5.0", ops="8.3.RC1")),
    ("cann cann-nnal-differs", lambda host: host.set("cann", toolkit="8.5.0", nnal="8.3.RC1")),
    ("docker docker-not-working!", lambda host: host.set("engine", state="stopped")),
    ("docker docker-hangs!", lambda host: host.set("engine", state="hangs")),
    ("docker docker-config!", lambda host: host.set("engine", state="stopped", config_error="Not JSON.")),
    ("docker docker-config", lambda host: host.set("engine", config_error="Not JSON.")),
    ("module module-not-loaded!, docker docker-hangs!", lambda host: host.unloaded().set("engine", state="hangs")),
]


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_host_has_no_finding(name):
    host = HEALTHY[name](Patient())
    assert host.findings() == []
    assert set(host.statuses().values()) <= {"ok", "absent"}


@pytest.mark.parametrize(("expected", "change"), FAULTS, ids=[expected for expected, _ in FAULTS])
def test_a_fault_gives_its_finding_and_no_other(expected, change):
    host = change(Patient())
    assert ", ".join(host.findings()) == expected
    assert host.diagnosis()["first_broken"] == (expected.split()[0] if "!" in expected else None)


def test_layers_above_a_dead_driver_are_unchecked_but_for_those_that_do_without():
    statuses = Patient().unloaded().statuses()
    assert " ".join(statuses) == "pci kernel module nodes npu-smi firmware roce cann docker container endpoint"
    unchecked = [name for name in LAYERS if statuses[name] == "unchecked"]
    assert unchecked == ["nodes", "npu-smi", "roce", "container", "endpoint"]
    assert (statuses["module"], statuses["docker"]) == ("broken", "ok")


def test_what_blocks_comes_before_a_lower_warning():
    host = Patient().set("kernel", next_boot=SP4).set("engine", state="hangs")
    assert host.findings() == ["docker docker-hangs!", "kernel kernel-next-boot"]


def test_a_server_that_was_built_with_seven_cards_can_be_declared():
    host = Patient().pci(7).chips(SEVEN)
    assert host.diagnosis({"chips": {"910b": {"card_groups": {}}}})["findings"] == []


def test_a_machine_has_the_same_name_whether_or_not_its_driver_works():
    assert Patient().diagnosis()["machine"] == Patient().bare().diagnosis()["machine"] == "8 x Ascend 910B"


def test_holders_are_processes_and_the_containers_that_only_map_a_card():
    host = Patient().serving("wide", [2, 3]).user(5, "train.py")
    holders = {chip["node"]: chip["holders"] for chip in host.diagnosis()["chips"] if chip["holders"]}
    assert {card: [(each["name"], each["container"]) for each in holders[card]] for card in holders} == {
        0: [("VLLMEngineCor", "qwen")],
        2: [("VLLMEngineCor", "wide")],
        3: [(None, "wide")],
        5: [("train.py", None)],
    }


def test_holders_are_known_while_npu_smi_hangs():
    host = Patient().idle().set("npu", chips=[], error="").set("driver", npu_smi_hangs=True).user(6, by_node=True)
    assert [chip["node"] for chip in host.diagnosis()["chips"] if chip["holders"]] == [6]
