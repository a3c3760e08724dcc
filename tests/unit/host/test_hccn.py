"""The host's side of the RoCE ports, against the vendor's words and against the lab's hccn_tool."""

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import (
    card_holders,
    docker,
    hccn,
    hccn_change,
    hccn_conf,
    hccn_tool,
    hdk,
    ledger,
    removal,
)
from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes
from ansible_collections.npuops.provision.plugins.module_utils.command import TIMED_OUT, Result
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.module_utils.hccn_tool import HccnTool
from ansible_collections.npuops.provision.plugins.module_utils.removal.survey import Request
from ansible_collections.npuops.provision.plugins.modules import hccn_ping

from lab.vendor.hdk.roce import Port, replay
from tests.unit.lab.test_lab_hccn_tool import remote, tool  # noqa: F401

MASK = "255.255.255.0"
BUSY = Result(1, "hccn_tool is busy, please try again.\n")
TLS = "dev_id:0, tls switch[1](0:disable, 1:enable), tls preconfigured[0](0:non-preset, 1:preset)"


def at(last, **more):
    return {"address": f"10.1.0.{last}", "netmask": MASK, **more}


WANTED = {chip: at(chip, gateway="10.1.0.1", netdetect="10.1.0.1", tls_enable="1") for chip in (4, 5)}


@pytest.fixture
def sets(tool, tmp_path, monkeypatch):  # noqa: F811
    """A host with chips 4 and 5. The list gets each call that sets something."""
    made = []

    def run(argv, timeout):
        made.extend([" ".join(argv[2:])] if "-s" in argv else [])
        return Result(*tool(" ".join(argv[1:])))

    monkeypatch.setattr(hccn_tool, "run", run)
    monkeypatch.setattr(hccn_tool, "which", lambda name: name)
    monkeypatch.setattr(hdk, "card_nodes", lambda: [4, 5])
    monkeypatch.setattr(hccn_conf, "FILE", tmp_path / "hccn.conf")
    monkeypatch.setattr(ledger, "FILE", tmp_path / "ledger.json")
    monkeypatch.setattr(card_holders, "others_now", list)
    monkeypatch.setattr(docker, "containers", list)
    return made


def answering(monkeypatch, *answers):
    left = list(answers)
    monkeypatch.setattr(hccn_tool, "run", lambda *_, **__: left.pop(0))
    monkeypatch.setattr(hccn_tool.time, "sleep", lambda _: None)
    return HccnTool("hccn_tool")


def converge(wanted, check_mode=False):
    hccn_change.converge(changes := Changes(check_mode), wanted)
    return changes.actions


def live():
    return {port["chip"]: port["live"] for port in hccn.read_ports()}


def remove(tmp_path):
    (survey,) = removal.surveys(Request(["hccn"], str(tmp_path)))
    removal.carry_out(Changes(), survey)
    return survey


@pytest.mark.parametrize(
    ("subject", "answer", "values"),
    [
        ("ip", Result(0, "ipaddr:10.10.0.10\nnetmask:255.255.255.0\n"), ("10.10.0.10", MASK)),
        ("ip", Result(13, "", "Get ipconf failed, because no ip was preset there!"), ()),
        ("ip", Result(13, "", "Get ip failed, because no ip was preset there!"), ()),
        ("gateway", Result(0, "default gateway:10.10.0.1, Iface:eth3"), ("10.10.0.1",)),
        ("gateway", Result(2, "", "Get gateway failed, because no gateway was preset there!"), ()),
        ("netdetect", Result(0, "netdetect addr: 10.10.0.1"), ("10.10.0.1",)),
        ("netdetect", Result(0, "netdetect address: 10.10.0.1"), ("10.10.0.1",)),
        ("netdetect", Result(0, "netdetect address: 0.0.0.0"), ()),
        ("link", Result(0, "link status: DOWN\n"), ("DOWN",)),
        ("net_health", Result(0, "net health status: Receive timeout\n"), ("Receive timeout",)),
        ("tls", Result(0, TLS), ("1",)),
    ],
)
def test_the_vendors_answers_are_read_even_after_a_busy_spell(monkeypatch, subject, answer, values):
    assert answering(monkeypatch, BUSY, BUSY, answer).get(0, subject) == values


def test_a_failure_is_not_taken_for_a_port_without_an_address(monkeypatch):
    with pytest.raises(ProvisionError, match="-i 9 -ip -g` said: The device is not exist!"):
        answering(monkeypatch, Result(4, "", "The device is not exist!")).get(9, "ip")


def test_a_tool_that_hangs_is_waited_for_once(sets, monkeypatch):
    answering(monkeypatch, Result(TIMED_OUT, ""))
    assert [port["error"] for port in hccn.read_ports()] == ["hccn_tool gave no answer in 30 s."] * 2


def test_a_fresh_host_is_set_in_the_vendors_order_and_then_left_alone(sets):
    converge(WANTED)
    assert sets[:4] == [
        f"4 -ip -s address 10.1.0.4 netmask {MASK}",
        "4 -gateway -s gateway 10.1.0.1",
        "4 -netdetect -s address 10.1.0.1",
        "4 -tls -s enable 1",
    ]
    replay()
    assert (live(), converge(WANTED), len(sets)) == (WANTED, [], 8)


def test_only_the_difference_is_set(sets, tool):  # noqa: F811
    converge(WANTED)
    tool("-i 5 -tls -s enable 0")
    assert converge(WANTED) == ["hccn_tool -i 5 -tls -s enable 1"]


def test_a_stale_file_is_mended_without_touching_the_chip_or_other_lines(sets):
    converge({4: at(4)})
    others = "# mine\nmtu_4=8192\naddress_14=10.9.9.9\nIPv6address_4=fd00::4\n"
    hccn_conf.FILE.write_text(f"address_4=10.1.0.99\n{others}address_4=10.1.0.4")
    assert converge({4: at(4)}) == [f"write {hccn_conf.FILE}"]
    assert hccn_conf.FILE.read_text() == f"address_4=10.1.0.4\n{others}netmask_4={MASK}\n"


@pytest.mark.parametrize(("wanted", "moves"), [({4: at(5), 5: at(6)}, 2), ({4: at(5), 5: at(4)}, 3)])
def test_addresses_can_shift_or_swap_and_a_gateway_set_by_hand_survives(sets, wanted, moves):
    converge({chip: at(chip, gateway="10.1.0.254") for chip in (4, 5)})
    assert sum("-ip" in action for action in converge(wanted)) == moves
    replay()
    assert live() == {chip: {**values, "gateway": "10.1.0.254", "tls_enable": "0"} for chip, values in wanted.items()}


def test_check_mode_foretells_the_calls_and_the_ports_and_changes_nothing(sets):
    converge({4: at(4, gateway="10.1.0.1")})
    wanted = {4: {"address": "10.2.0.4", "netmask": MASK}, 5: WANTED[5]}
    before, files = hccn.read_ports(), (hccn_conf.read(), ledger.read())
    foretold = converge(wanted, check_mode=True)
    assert (hccn.read_ports(), (hccn_conf.read(), ledger.read())) == (before, files)
    assert [*converge(wanted), f"write {hccn_conf.FILE}"] == foretold
    for old, new in zip(before, hccn.read_ports()):
        foreseen = hccn.once_set(old, wanted[old["chip"]])
        assert (new["live"], new["saved"]) == (foreseen["live"], foreseen["saved"])


def test_without_a_driver_check_mode_goes_by_the_file_and_a_run_fails(sets, monkeypatch):
    converge({4: at(4)})
    monkeypatch.setattr(hdk, "card_nodes", list)
    assert (
        converge({4: at(4), 5: at(5)}, check_mode=True)[0] == f"hccn_tool -i 5 -ip -s address 10.1.0.5 netmask {MASK}"
    )
    with pytest.raises(ProvisionError, match="no /dev/davinci4"):
        converge({4: at(4)})


@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        ({5: at(4)}, "Chips 4 and 5 would both have 10.1.0.4"),
        ({5: {"address": "192.168.2.5", "netmask": MASK}}, "conflicted! Choose another subnet"),
        ({6: at(6)}, "no /dev/davinci6"),
    ],
)
def test_what_cannot_be_set_is_named_and_nothing_is_lost(sets, wanted, words):
    converge({4: at(4)})
    before = hccn.read_ports()
    with pytest.raises(ProvisionError, match=words):
        converge(wanted)
    assert hccn.read_ports() == before


def test_a_setter_that_does_nothing_is_caught(sets, monkeypatch):
    monkeypatch.setattr(HccnTool, "set", lambda *_: None)
    with pytest.raises(ProvisionError, match=r"took address 10\.1\.0\.4 for chip 4, which then shows none"):
        converge({4: at(4)})


def test_a_lost_ping_is_told_by_its_summary(sets, remote):  # noqa: F811
    converge({4: at(4)})
    remote.append(Port("10.1.0.20", MASK))
    probes = [{"chip": 4, "address": f"10.1.0.{last}"} for last in (20, 21)]
    assert [each["received"] for each in hccn_ping.ping(Changes(), probes)["ansible_facts"]["npu_pings"]] == [3, 0]


def test_removal_gives_back_the_ports_as_they_were_found(sets, tool, tmp_path):  # noqa: F811
    hccn_conf.FILE.write_text("mtu_4=8192\n")
    tool(f"-i 4 -ip -s address 10.7.0.4 netmask {MASK}")
    tool("-i 4 -gateway -s gateway 10.7.0.1")
    before = live()
    converge({4: at(40)})
    converge(WANTED)
    assert remove(tmp_path).reboot_for
    replay()
    assert (live(), "mtu_4=8192\n" in hccn_conf.read(), remove(tmp_path).steps) == (before, True, [])


def test_removal_leaves_a_port_that_was_set_by_hand_since(sets, tool, tmp_path):  # noqa: F811
    converge(WANTED)
    tool(f"-i 5 -ip -s address 10.1.0.77 netmask {MASK}")
    assert remove(tmp_path).stays == ["The port of chip 5, which has been set by hand since."]
    replay()
    assert live() == {4: {"tls_enable": "0"}, 5: {**WANTED[5], "address": "10.1.0.77"}}
