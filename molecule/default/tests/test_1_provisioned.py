"""The host as the first run left it, and what later runs do about drift and reboots."""

import json

import pytest
from playing import ask, inspect, installer_calls, succeed, wait_for

from lab import mitogen

CONTAINER = "npuops-vllm-smol"
COMPOSE_FILE = "/etc/npuops/vllm/smol/compose.yaml"
SERVICE_UNIT = "/etc/systemd/system/npuops-vllm@.service"
DOCKER_UNIT = "/etc/systemd/system/docker.service"


def instances(machine):
    """Changes with any restart of Docker, the service's unit or its container."""
    units = machine.run("systemctl show -p InvocationID docker npuops-vllm@smol").stdout
    return units, inspect(machine, CONTAINER)["State"]["StartedAt"]


def test_it_serves_on_loopback_only(host, machine):
    assert "simulated" in ask(machine)
    assert [each for each in host.socket.get_listening_sockets() if each.endswith(":8000")] == ["tcp://127.0.0.1:8000"]
    assert host.check_output("firewall-cmd --list-rich-rules") == ""


def test_the_driver_went_in_before_the_firmware_which_is_now_live(host, machine):
    vendor = [call.split()[0] for call in installer_calls(machine) if "-installer" in call]
    assert vendor == ["driver-installer", "firmware-installer"]
    assert "7.8.0.7.220" in host.check_output("npu-smi info -t board -i 0")
    assert host.user("HwHiAiUser").group == "HwHiAiUser"


def test_the_disc_is_a_checked_repository_beside_the_hosts_own(host):
    assert host.file("/etc/yum.repos.d/npuops-disc.repo").contains("^gpgcheck=1")
    assert host.file("/etc/yum.repos.d/openEuler.repo").contains("^enabled=1")
    assert host.mount_point("/media/npuops").exists


def test_a_newer_kernel_is_held_back(host, fault):
    fault("mirror")
    assert "6.6.0-144" in host.run("dnf --assumeno --disableexcludes=main upgrade").stdout
    assert "6.6.0-144" not in host.check_output("dnf --assumeyes upgrade")


def test_large_things_are_on_the_large_partition(host):
    assert json.loads(host.file("/etc/docker/daemon.json").content_string) == {
        "data-root": "/home/npuops/docker",
        "log-opts": {"max-size": "100m", "max-file": "3"},
    }
    assert host.file("/home/npuops/models/smol/model.safetensors").size > 200_000_000
    assert host.check_output("bash -lc 'echo $HF_HOME $MODELSCOPE_CACHE'").split() == [
        "/home/npuops/cache/huggingface",
        "/home/npuops/cache/modelscope",
    ]
    assert not [name for name in host.file("/home/npuops/downloads").listdir() if name.startswith("vllm")]


def test_dockers_programs_have_their_selinux_labels(host):
    assert host.check_output("restorecon -n -v /usr/local/bin/dockerd /usr/local/bin/runc") == ""


def test_a_second_run_does_nothing_in_few_calls(machine):
    before = installer_calls(machine), instances(machine)
    run = succeed("-vvv")
    assert run.changed == 0
    assert 0 < run.module_calls <= 29
    assert (installer_calls(machine), instances(machine)) == before
    assert succeed("--check").changed == 0


def test_drift_in_the_steps_that_a_rerun_skips_is_repaired_also_through_mitogen(host, machine):
    paths = "/etc/dnf/dnf.conf /etc/yum.repos.d/npuops-disc.repo /etc/profile.d/npuops-models.sh"
    contents = machine.run(f"cat {paths}").stdout
    machine.run(f"sed -i -E '/^exclude=|npuops.provision/d' {paths} && systemctl stop media-npuops.mount")
    run = succeed(environment=mitogen.SETTINGS)
    assert run.changed == 3
    assert "strategy plugins" in run.output  # Ansible's notice, which shows that Mitogen was in use.
    assert machine.run(f"cat {paths}").stdout == contents
    assert host.file("/media/npuops/repodata").is_directory


def test_edited_and_deleted_files_are_repaired_without_a_restart(machine):
    paths = f"{COMPOSE_FILE} {SERVICE_UNIT} {DOCKER_UNIT}"
    contents, started = machine.run(f"cat {paths}").stdout, inspect(machine, CONTAINER)["State"]["StartedAt"]
    machine.run(f"sed -i s/2048/1024/ {COMPOSE_FILE}; rm {SERVICE_UNIT} {DOCKER_UNIT}; systemctl daemon-reload")
    assert succeed().changed > 0
    assert machine.run(f"cat {paths}").stdout == contents
    assert inspect(machine, CONTAINER)["State"]["StartedAt"] == started


@pytest.mark.parametrize(
    "drift",
    [
        f"docker stop {CONTAINER}",
        f"sed -i s/2048/1024/ {COMPOSE_FILE} && docker compose -f {COMPOSE_FILE} up -d",
        "systemctl disable --now npuops-vllm@smol docker",
        "chmod -x /usr/local/lib/docker/cli-plugins/docker-compose",
        "truncate -s 1000 /home/npuops/models/smol/tokenizer.json",
    ],
)
def test_a_service_that_was_tampered_with_is_put_right(host, machine, drift):
    machine.run(drift)
    assert succeed().changed > 0
    assert ask(machine)
    assert "2048" in inspect(machine, CONTAINER)["Args"]
    assert host.service("npuops-vllm@smol").is_enabled
    assert "smol" in host.check_output("docker compose ls")
    assert host.file("/home/npuops/models/smol/tokenizer.json").size > 1000


def test_it_comes_back_unaided_with_late_nodes_and_no_disc(host, machine, fault):
    fault("late-nodes", 20)
    fault("no-disc")
    machine.reboot()
    wait_for(lambda: host.service("docker").is_running)
    assert not host.file("/dev/davinci0").exists
    wait_for(lambda: ask(machine))
    wait_for(lambda: host.service("npuops-vllm@smol").is_running)
    assert succeed().changed == 0


def test_it_comes_back_from_a_plain_reboot_and_needs_no_files_any_more(host, machine, tmp_path):
    machine.reboot()
    wait_for(lambda: ask(machine))
    wait_for(lambda: host.service("npuops-vllm@smol").is_running)
    assert host.mount_point("/media/npuops").exists
    assert succeed(provision_files=tmp_path).changed == 0
