"""The parsers of what a host's programs print, and of its files in /etc and /proc. None runs a program."""

import json
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from ansible_collections.npuops.provision.plugins.module_utils import (
    apt,
    cann_python,
    dnf,
    docker,
    firewall,
    llama_tree,
    login_path,
    memory_guard,
    npu_exporter,
    swap,
    systemd,
    tcp_table,
    tunnel_others,
    tunnel_probe,
    ufw,
)
from ansible_collections.npuops.provision.plugins.module_utils.command import Result
from ansible_collections.npuops.provision.plugins.module_utils.group import engine as member
from ansible_collections.npuops.provision.plugins.module_utils.inspection import (
    containers,
    driver_state,
    engine,
    processes,
    storage,
    system,
    units,
    vllm_groups,
)
from ansible_collections.npuops.provision.plugins.module_utils.removal import paths

from tests.unit.parsers.readers import SEAT, SUM, Reader, as_json

CONTAINER = {
    "Id": SUM,
    "Name": "/qwen",
    "Image": f"sha256:{SUM}",
    "Created": "2026-01-01T10:00:00.1Z",
    "Path": "vllm",
    "Args": ["serve"],
    "RestartCount": 0,
    "State": {
        **{"Status": "exited", "ExitCode": 1, "Pid": 0},
        **{"StartedAt": "2026-01-01T10:00:01Z", "FinishedAt": "2026-01-01T10:00:02Z"},
    },
    "Config": {"Image": "a:1", "User": "", "Env": ["VLLM_API_KEY=hunter2"], "Labels": {"npuops.port": "8000"}},
    "HostConfig": {"Devices": [{"PathOnHost": "/dev/davinci2"}], "Runtime": "ascend"},
    "Mounts": [{"Source": "/models", "Destination": "/m"}],
}
_PYTHON = {"version": "3.11.6", "glibc": "2.38", "packages": {"numpy": "1.26.4"}}
_TCP = b"""\
  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 00000000:1F40 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 4711 1 0 100 0 0 10 0
   1: 0100007F:0016 0100007F:9C40 01 00000000:00000000 00:00000000 00000000     0        0 4712 1 0 100 0 0 10 0
"""


def _given(sample, owner, form, read):
    """`form` has, for each function of `owner` that is replaced, what makes its result from the text."""

    def run(_, content):
        with ExitStack() as stack:
            for name, make in form.items():
                stack.enter_context(patch.object(owner, name, lambda *_, make=make, **__: make(content)))
            return read()

    return Reader(sample, run)


def _printed(content):
    return content.decode("utf-8", "replace")


def of_program(sample, module, read):
    forms = {"run": lambda content: Result(0, _printed(content)), "check": _printed}
    return _given(sample, module, {name: form for name, form in forms.items() if hasattr(module, name)}, read)


def of_host_file(sample, module, read):
    return _given(sample, module, {"read_text": lambda content: content.decode("utf-8", "surrogateescape")}, read)


def of_process(sample, read):
    return _given(sample, processes.Process, {"_read": _printed}, lambda: read(processes.Process(1)))


def of_words(sample, read):
    return Reader(sample, lambda _, content: read(_printed(content)))


def _examined():
    with patch.object(docker, "ids_in", return_value=[SUM]), patch.object(containers, "_log", return_value=""):
        found = [each for each in containers._inspect_all(1) or [] if containers.concerns_npus(each)]
        return [
            (service.facts["name"], service.facts["make"])
            for each in found
            for service in containers.examine(each, [], 1)
        ]


def _made_with():
    with patch.object(docker, "container_ids", return_value=[SUM]):
        return docker.made_with("ascend")


def _unit():
    with patch.object(units, "_journal", return_value=""):
        return units._of_unit("npuops-none.service", "vllm").facts


def _interfaces():
    with patch.object(vllm_groups, "_seats", return_value=[]):
        return vllm_groups.read("/none", None, {"a": None})["interfaces"]


def _mounts():
    return storage.lasting_mounts(storage._table("/etc/fstab"), storage._table("/proc/mounts"))


_INSPECTED = as_json([CONTAINER])
DOCUMENTS = {
    "docker info": of_program(
        as_json({"ServerVersion": "28.0.1", "DockerRootDir": "/d", "Driver": "overlay2"}), docker, docker.info
    ),
    "docker image inspect": of_program(
        as_json([{"Id": SUM, "RepoTags": ["a:1"], "RepoDigests": [], "RootFS": {"Layers": [SUM]}}]),
        *(docker, lambda: docker.images(["a:1"])),
    ),
    "docker container inspect": of_program(_INSPECTED, docker, lambda: docker.container("a")),
    "a container's variables": of_program(_INSPECTED, docker, lambda: docker.variables("a")),
    "a container's mounts": of_program(_INSPECTED, docker, lambda: docker.mounted_by("a")),
    "a container's image": of_program(_INSPECTED, docker, lambda: (docker.image_id_of("a"), docker.pid_of("a"))),
    "a container's runtime": of_program(_INSPECTED, docker, _made_with),
    "a container, for doctor": of_program(_INSPECTED, containers, _examined),
    "python3": of_program(json.dumps(_PYTHON).encode(), cann_python, cann_python.read_python),
}
PROGRAMS = {
    **DOCUMENTS,
    "docker container ls": of_program(b"0123456789ab\n", docker, docker.container_ids),
    "docker --version": of_program(b"Docker version 28.0.1, build 1\n", docker, lambda: docker.program_version("a")),
    "a member's state": of_program(
        b"exited 2026-01-01T10:00:01Z 1\n", member, lambda: member.Container(SEAT, Path("a")).death()
    ),
    "rpm -q": of_program(b"gcc-12-1.aarch64\npackage b is not installed\n", dnf, lambda: dnf.missing(["gcc", "b"])),
    "rpm -qf": of_program(b"docker-engine\n", dnf, lambda: dnf.owner("/a")),
    "dnf repoquery": of_program(b"gcc-12-1.aarch64.rpm\n", dnf, lambda: dnf.offered(["gcc"])),
    "dpkg-query --show": of_words(b"installed\tgcc\tarm64\t4:11\tc-compiler, cc (= 1)\n", apt.installed_names),
    "dpkg-query --search": of_program(b"docker.io: /usr/bin/dockerd\n", apt, lambda: apt.owner("/a")),
    "apt-get update": of_words(b"W: Failed to fetch file:/a 404\n", lambda text: apt.source_failures(Result(0, text))),
    "apt-get --simulate": of_words(
        b"Inst a [1] (2 b [arm64])\nRemv c [1]\n d : Depends: e but it is not installable\n",
        lambda text: [apt.read_forecast(["a"], Result(status, text)) for status in (0, 100)],
    ),
    "systemctl show": of_program(b"ActiveState=active\nMainPID=7\n", systemd, lambda: systemd.is_busy("a")),
    "systemctl show, for doctor": of_program(b"ActiveState=active\nNRestarts=2\nInvocationID=a\n", units, _unit),
    "systemctl show --value": of_program(b"4711\n", tunnel_probe, lambda: tunnel_probe.main_pid("a")),
    "systemctl list-units": of_program(
        b"npuops-x@a.service loaded active running A\n", systemd, lambda: systemd.names_matching("npuops-x@*.service")
    ),
    "firewall-cmd's zone": of_program(b"public\n", firewall, firewall._default_zone),
    "firewall-cmd's rules": of_program(
        b'rule port port="1" protocol="tcp" accept\n',
        *(firewall, lambda: ("a", firewall.rich_rule(1, "any")) in firewall._listed(["a"], [])),
    ),
    "ufw status": of_program(b"Status: active\n", ufw, ufw.is_active),
    "ufw show added": of_program(b"Added user rules:\nufw allow 80/tcp comment 'a'\n", ufw, ufw._actions),
    "swapon": of_program(b"/a\\x20b/swapfile 4096\n", swap, swap._in_use),
    "du": of_program(b"4096\t/var/lib/docker\n", engine, lambda: engine._bytes_under("/a")),
    "lsmod": of_program(f"{min(driver_state.CORE_MODULES)} 1 0\n".encode(), driver_state, driver_state.is_loaded),
    "grubby": of_program(b"/boot/vmlinuz-6.6.0\n", system, lambda: system.read_kernel()["next_boot"]),
    "ip address": of_program(b"2: eth0    inet 10.0.0.1/24 scope global eth0\n", vllm_groups, _interfaces),
}
FILES = {
    "fstab and mounts": of_host_file(b"# a\n/dev/sda1 /data xfs rw,noatime 0 0\n", storage, _mounts),
    "dnf.conf": of_words(b"[main]\nexclude=a\n[b]\n", lambda text: dnf.without_kernel_hold(dnf.with_kernel_hold(text))),
    "a kernel's config": of_words(b'CONFIG_CC_VERSION_TEXT="aarch64-linux-gnu-gcc-12 (a)"\n', system.compiler_in),
    "environment": of_words(b'PATH="/bin"\n', login_path.mended_environment),
    "bashrc": of_words(b"export PATH=/bin\n", login_path.mended_startup_file),
    "sshd_config": of_words(b"SetEnv A=1 PATH=/bin\n", login_path.mended_sshd_config),
    "sudoers": of_words(b'Defaults secure_path = "/bin"\n', login_path.sudoers_addition),
    "the exporter's unit": of_host_file(
        b"ExecStart=/a/7.0/npu-exporter -ip=127.0.0.1 -port=8082\n", npu_exporter, npu_exporter.installed
    ),
    "meminfo": of_host_file(
        b"MemFree: 1 kB\nMemTotal:  8 kB\n", llama_tree, lambda: llama_tree.memory_bytes("MemTotal")
    ),
    "memory.stat": of_host_file(b"anon 4096\nshmem 0\n", memory_guard, memory_guard.held_by_logins),
    "mountinfo": of_host_file(b"2 1 8:1 / /a/b\\040c rw - xfs /dev/a rw\n", paths, lambda: paths.mounts_in(Path("/a"))),
    "net/tcp": of_words(_TCP, tcp_table.listeners),
    "a process's cgroup": of_process(b"0::/system.slice/a.service\n", lambda process: process.unit),
    "a process's stat": of_process(b"7 (a) b) S 1" + b" 5" * 20, lambda process: (process.parent, process.seconds)),
    "a process's status": of_host_file(b"Name:\ta\nPPid:\t1\n", tunnel_others, lambda: tunnel_others.parent_of(7)),
}
HOST_READERS = {**PROGRAMS, **FILES}
