"""Kernel verdicts, what an inventory may add to the knowledge, and the order of versions."""

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.npuops.provision.plugins.filter.kernel_verdict import kernel_verdict
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.module_utils.versions import same_version, version_key
from ansible_collections.npuops.provision.plugins.plugin_utils.knowledge import Knowledge

from tests.unit.plan.hosts import SP3, SP3_UPDATED, SP4
from tests.unit.plan.tables import assert_findings


@pytest.mark.parametrize(
    ("kernel", "driver", "status"),
    [
        (SP3, "25.5.2", "supported"),
        (f"{SP3}\n", "V25.5.2", "supported"),
        (SP3, "25.5.1", "untested"),
        (SP3.replace("132", "1320"), "25.5.2", "untested"),
        (SP3_UPDATED, "25.5.1", "incompatible"),
        (SP3_UPDATED, "25.5.2", "untested"),
        (SP4, "25.5.2", "incompatible"),
        ("6.6.0-159.oe2403sp4", "25.3.RC1", "incompatible"),
        (SP4, "25.10.0", "untested"),
        (SP4, "26.0.rc1", "untested"),
        ("5.10.0-216.0.0.115.oe2203sp4.aarch64", "25.5.2", "untested"),
        ("5.15.0-91-generic", "25.5.2", "untested"),
    ],
)
def test_kernel_verdict(kernel, driver, status):
    verdict = kernel_verdict(kernel, driver)
    assert verdict["status"] == status
    assert verdict["reason"].startswith(f"Driver {driver.lstrip('V')} on kernel {kernel.strip()} is {status}")
    assert bool(verdict["fix"]) is (status != "supported")


def test_the_inventorys_rules_come_first():
    rules = {"kernels": [{"kernel": "6.6.0-132.*", "driver_at_most": "25.5.2", "status": "incompatible"}]}
    assert kernel_verdict(SP3, "25.5.2", rules)["status"] == "incompatible"
    assert kernel_verdict(SP3, "25.5.2")["status"] == "supported"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("", "25.5.2"), "uname -r"),
        ((f"Linux a800 {SP3}", "25.5.2"), "uname -r"),
        ((SP3, None), "not a driver version"),
        ((SP3, "latest"), "not a driver version"),
        ((SP3, "25.5.2", {"kernel": []}), "kernel is not one of"),
    ],
)
def test_kernel_verdict_refuses_what_it_cannot_judge(arguments, words):
    with pytest.raises(AnsibleFilterError, match=words):
        kernel_verdict(*arguments)


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ({"kernels": [{"kernel": "*", "status": "fine"}]}, "status must be one of"),
        ({"kernels": [{"kernel": "*"}]}, "status"),
        ({"chips": {"new": {"pci_devices": ["d900"]}}}, "title"),
        ({"chips": {"910b": {"pci_devices": None}}}, "pci_devices of the chip 910b must be a list"),
        ({"firmware_for_driver": {"27.0.0": "9.1.0.1.220"}}, "27.0.0 must be a list"),
        ({"packages": {"toolchain": "gcc"}}, "toolchain must be a list"),
        ({"container_mounts": {"/opt/x": None}}, "/opt/x must have a kind"),
        ({"container_mounts": {"/opt/x": {"kind": "directory"}}}, "file or folder"),
        ({"container_mounts": {"opt": {"kind": "file"}}}, "absolute"),
    ],
    ids=str,
)
def test_knowledge_of_the_wrong_shape(extra, words):
    with pytest.raises(ProvisionError, match=f"provision_knowledge cannot be used: .*{words}"):
        Knowledge(extra)


def test_an_inventory_teaches_a_new_pci_id(site):
    plan = site.pci("d8ff", 8).set(provision_knowledge={"chips": {"910b": {"pci_devices": ["d8ff"]}}}).plan()
    assert_findings(plan, [])
    assert plan["npu_driver"]["chips"] == 8


def test_the_order_of_versions():
    ordered = ["18.09.0", "20.10.9", "20.10.10", "24.1.rc2", "24.1.rc2.2", "24.1.rc3", "24.1.0", "24.1.0.3", "25.5.2"]
    assert all(version_key(older) < version_key(newer) for older, newer in zip(ordered, ordered[1:]))


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("26.0.RC1", "26.0.rc1", True),
        ("v2.32.4", "2.32.4", True),
        ("24.1.rc1.B030", "24.1.rc1", True),
        ("20.10.24+dfsg1", "20.10.24", True),
        ("24.1.rc1", "24.1.1", False),
        ("24.1.0", "24.1.0.3", False),
        (None, None, False),
    ],
)
def test_same_version(one, other, same):
    assert same_version(one, other) is same
