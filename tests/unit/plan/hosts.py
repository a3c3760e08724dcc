"""A host, an operator's files and an inventory, judged as preflight judges them but with no Ansible run.

`Site` starts as the reference: a bare Atlas 800I A2 with the SP3 disc in its drive, every download in the files
folder, and the variables of inventories/example. Its methods each change one thing about that.
"""

import json
import shutil
from pathlib import Path

import yaml
from ansible_collections.npuops.provision.plugins.module_utils.docker import content_id
from ansible_collections.npuops.provision.plugins.module_utils.model_check import check_model_folder
from ansible_collections.npuops.provision.plugins.module_utils.stamps import Stamps
from ansible_collections.npuops.provision.plugins.plugin_utils import vllm_group
from ansible_collections.npuops.provision.plugins.plugin_utils.file_store import FileStore
from ansible_collections.npuops.provision.plugins.plugin_utils.findings import Findings
from ansible_collections.npuops.provision.plugins.plugin_utils.knowledge import Knowledge
from ansible_collections.npuops.provision.plugins.plugin_utils.plan import make_plan, questions
from ansible_collections.npuops.provision.plugins.plugin_utils.plan.case import Case
from ansible_collections.npuops.provision.plugins.plugin_utils.settings import ROLES, UNSET, read_settings

from tests.unit import model_files
from tests.unit.gguf_files import gguf
from tests.unit.plan.cann_facts import INSTALLED_CANN
from tests.unit.plan.reference_files import (
    ARCHIVE,
    COMPOSE,
    DOCKER,
    DRIVER_RPM,
    DRIVER_RUN,
    FIRMWARE_RPM,
    FIRMWARE_RUN,
    IMAGE,
    ISO,
    MODEL,
    MODEL_FILES,
    SOURCE,
    image_archive,
    iso,
    source_archive,
    whole_file,
)
from tests.unit.plan.reference_host import (
    DATA,
    DRIVE,
    DRIVER_PATHS,
    GIB,
    JAMMY,
    SP3,
    SP3_UPDATED,
    SP4,
    TOOLS,
    _bare_host,
    disc,
    offers,
)

# Tests take all that they need of the reference from here.
__all__ = ["ISO", "SP3", "SP3_UPDATED", "SP4", "image_archive", "iso", "offers"]

EXAMPLE = Path(__file__).parents[3] / "inventories/example/host_vars/a800.yml"


class Site:
    def __init__(self, tmp_path):
        self.folder = tmp_path / "files"
        self.host = _bare_host()
        self.variables = yaml.safe_load(EXAMPLE.read_text())
        self.roles = list(ROLES)
        self.absent_packages = {*TOOLS, "kernel-headers", "kernel-devel"}
        self.mirror_offers = []
        self.apt_failures, self.apt_forecasts = [], {}  # By default apt can install anything.
        self.asked_mirrors = False
        self.free = {"/": 50 * GIB, "/home": 2000 * GIB}
        self.other_tunnels = {}
        self.groups = {}
        self.case = self.rollout = None
        self.all_at_once = False
        self._stamps = Stamps(tmp_path / "stamps", read_only=True)
        self.pci("d802", 8).add(DRIVER_RPM, FIRMWARE_RPM, DOCKER, COMPOSE, ARCHIVE).model(MODEL)

    # The inventory.

    def set(self, **variables):
        self.variables.update(variables)
        return self

    def service(self, name="qwen", **keys):
        self.variables["vllm_services"].setdefault(name, {"model": "qwen"}).update(keys)
        return self

    def on_llama_cpp(self, **keys):
        """A host with CANN, which serves the model `small` with llama.cpp and nothing with vLLM."""
        self.set(models={"small": None}, vllm_services={}, llama_cpp_services={"small": keys})
        gguf(self.folder / "small.gguf", "Q8_0", weight_bytes=GIB)
        return self.driver().facts("cann", **INSTALLED_CANN).write(SOURCE, source_archive())

    def only(self, *roles):
        self.roles = ["preflight", *roles]
        return self

    # The files.

    def add(self, *names):
        for name in names:
            self.write(name, whole_file(name))
        return self

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return self

    def model(self, folder, files=MODEL_FILES):
        for name, content in files.items():
            self.write(f"{folder}/{name}", content)
        return self

    def cut(self, name):
        whole = whole_file(name)
        return self.write(name, whole[: min(len(whole) // 2, 3000)])

    def remove(self, *names):
        for path in (self.folder / name for name in names):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        return self

    def no_files(self):
        return self.remove(*(path.name for path in self.folder.iterdir()))

    # The host.

    def facts(self, part, **values):
        assert values.keys() <= self.host[part].keys()
        self.host[part].update(values)
        return self

    def memory(self, size, used=GIB // 2):
        return self.facts("system", memory=size, memory_available=size - used)

    def orangepi(self, chip="310B1", memory=int(7.4 * GIB)):
        """A bare board, with an empty inventory and no files."""
        self._ubuntu_board("5.10.0+").memory(memory).facts("board", driver="25.2.0").chips([0], chip)
        return self.health(0, "Alarm").facts("npu", health_codes=["80E3A203"])

    def rdk(self, board_id="0x6A84", memory=int(4.7 * GIB)):
        """A bare S100, with an empty inventory and no files. An id of 0x64.. makes it an S100P."""
        self._ubuntu_board("6.1.158-rt58").memory(memory)
        return self.facts("board", soc="S100", id=board_id, model="D-Robotics RDK S100 V0P5")

    def _ubuntu_board(self, kernel):
        self.variables, self.absent_packages, self.free = {}, set(), {"/": 50 * GIB}
        self.facts("system", id="ubuntu", name="Ubuntu 22.04.5 LTS", release="22.04.5-LTS-Jammy-Jellyfish")
        self.facts("system", dnf=False, apt=True, firewalld=False).facts("kernel", running=kernel, next_boot=None)
        return self.facts("npu", pci=[]).no_disc().no_files()

    def ubuntu(self):
        """The server as Ubuntu, with its driver as .run files."""
        self.facts("system", id="ubuntu", name="Ubuntu 22.04.5 LTS", release="22.04.5-LTS-Jammy-Jellyfish")
        self.facts("system", dnf=False, apt=True, firewalld=False, ufw=True).kernel(JAMMY).no_disc()
        return self.add(DRIVER_RUN, FIRMWARE_RUN)

    def pci(self, device, count, subsystem="3002"):
        function = {"address": "0000:01:00.0", "device": device, "subsystem_device": subsystem}
        return self.facts("npu", pci=[function] * count)

    def kernel(self, release):
        return self.facts("kernel", running=release, next_boot=release)

    def drive(self, **changes):
        return self.facts("packages", discs={DRIVE: disc(**changes)})

    def no_disc(self):
        return self.facts("packages", discs={})

    def mirror(self, files):
        self.mirror_offers = files
        return self

    def lacks(self, *packages):
        self.absent_packages.update(packages)
        return self.facts("kernel", has_headers="kernel-devel" not in self.absent_packages)

    def disk(self, mount, free):
        self.free[mount] = free
        return self

    def paths(self, kinds):
        self.host["storage"]["kinds"].update(kinds)
        return self

    def stored(self, sizes):
        self.host["storage"]["stored"].update(sizes)
        return self

    def chips(self, nodes, name="910B4"):
        chips = [
            {"npu_id": node, "chip_id": 0, "device_id": None, "name": name, "health": "OK", "memory_total_mb": 32768}
            for node in nodes
        ]
        return self.facts("npu", nodes=list(nodes), chips=chips, error=None)

    def health(self, index, health):
        self.host["npu"]["chips"][index]["health"] = health
        return self

    def driver(self, version="25.5.2", firmware="7.8.0.7.220", rpm=True):
        """A working driver, and the tools that built it."""
        self.absent_packages &= {"iptables"}
        built_for = [self.host["kernel"]["running"]]
        self.facts("npu", driver=version, firmware=firmware, driver_is_rpm=rpm, built_for=built_for)
        return self.lacks().chips(range(8)).paths(DRIVER_PATHS)

    def docker(self, **changes):
        """The Docker that this collection installs."""
        self.absent_packages.discard("iptables")
        self.facts("docker", daemon="/usr/local/bin/dockerd", client="/usr/local/bin/docker", version="27.5.1")
        self.facts("docker", unit="/etc/systemd/system/docker.service", unit_is_ours=True, unit_active=True)
        self.facts("docker", static_files_whole=True, daemon_flags=[], answers=True, compose="2.32.4")
        return self.facts("docker", **{"root": f"{DATA}/docker", **changes})

    def packaged_docker(self, **changes):
        self.docker(daemon="/usr/bin/dockerd", client="/usr/bin/docker", package="docker-ce", root="/var/lib/docker")
        self.facts("docker", unit="/usr/lib/systemd/system/docker.service", unit_is_ours=False)
        return self.facts("docker", static_files_whole=False, **changes)

    def stop_docker(self):
        return self.facts("docker", unit_active=False, daemon_flags=None, answers=False, images=[], containers=[])

    def loaded(self, tag=IMAGE, build="a"):
        docker = self.host["docker"]
        docker["images"].append({"id": build, "tags": [tag], "content": content_id([f"sha256:{build}"])})
        return self.facts("docker", roots_with_data=[docker["root"]])

    def container(self, name, cards=(), service=None, port=None, image="other:1"):
        state = {"status": "running", "started": "", "restarts": 0, "uses_npu": bool(cards)}
        own = {"name": name, "image": image, "cards": list(cards), "service": service, "port": port, "command": None}
        self.host["docker"]["containers"].append({**state, **own})
        return self

    def provisioned(self, cards=range(8)):
        self.driver().docker().loaded().facts("system", listening_ports=[22, 8000])
        self.stored({f"models/qwen/{name}": len(content) for name, content in MODEL_FILES.items()})
        copy = model_files.folder(self.folder.with_name("delivered"), model_files.QWEN36_35B)
        self.facts("storage", delivered={"qwen": check_model_folder(copy)})
        self.facts("packages", configured_disc=DRIVE)
        return self.container("npuops-vllm-qwen", cards, "vllm/qwen", 8000, IMAGE)

    # The judgement.

    def plan(self):
        findings = Findings()
        settings = read_settings(lambda name: self.variables.get(name, UNSET), self.roles, findings)
        knowledge = Knowledge(settings["provision_knowledge"])
        own_groups = [name for name, hosts in self.groups.items() if self.variables.get("inventory_hostname") in hosts]
        settings["vllm_services"] = vllm_group.for_host(settings["vllm_services"], self.groups, own_groups, findings)
        files = FileStore([self.folder], self._stamps)
        for self.asked_mirrors in (False, True):
            host = self._inspect(**questions(self.roles, settings, knowledge))
            self.case = Case(self.roles, settings, host, files, knowledge, Findings(findings))
            self.case.other_tunnels = self.other_tunnels.copy
            self.case.rollout, self.case.all_at_once = self.rollout, self.all_at_once
            self.case.reached_at = self.variables.get("ansible_host")
            self.case.name = self.variables.get("inventory_hostname", "a800")
            plan = make_plan(self.case)
            if not plan.get("packages", {}).get("ask_mirrors"):
                break
        return json.loads(json.dumps(plan))  # It becomes a fact, so it must survive JSON.

    def _inspect(self, data_dir, packages, apt_packages, discs, docker_root, folders, ggufs, paths, parts):
        """Like the host_facts module, this tells only what it was asked."""
        known, storage = self.host["packages"], self.host["storage"]
        data_dir = data_dir or DATA
        missing = [name for name in [*packages, "kernel-headers"] if name in self.absent_packages]
        if "kernel-devel" in self.absent_packages:
            missing.append(f"kernel-devel-{self.host['kernel']['running']}")
        if self.host["system"]["apt"]:
            missing = [
                name for name in [*apt_packages, self.host["kernel"]["compiler"]] if name in self.absent_packages
            ]
            missing += [f"linux-headers-{self.host['kernel']['running']}"] * ("kernel-devel" in self.absent_packages)
        plain = {"error": None, "upgrades": [], "removes": []}
        forecasts = {name: {**plain, **self.apt_forecasts.get(name, {})} for name in missing}
        places = ["/usr/local/Ascend", "/var/lib/docker", self.host["docker"]["root"], docker_root or "/"]
        places += [f"{data_dir}/{name}" for name in ("docker", "downloads", "models")]
        places += [self.host["edge_board"]["swap"]["path"]] if self.host["edge_board"] else []
        mounts = {path: max(mount for mount in self.free if Path(path).is_relative_to(mount)) for path in places}
        return {
            **self.host,
            "packages": {
                **known,
                "missing": missing,
                "discs": {
                    path: known["discs"].get(path) or disc(error=f"There is no disc in {path}.", offers=[])
                    for path in [*discs, *filter(None, [known["configured_disc"]])]
                },
                "mirrors_offer": self.mirror_offers if self.asked_mirrors else None,
                "apt_offer": {"failures": self.apt_failures, "packages": forecasts} if self.asked_mirrors else None,
            },
            "storage": {
                **storage,
                "data_dir": data_dir,
                "space": {path: {"mount": mount, "free": self.free[mount]} for path, mount in mounts.items()},
                "folders": {path: folder for path, folder in storage["folders"].items() if path in folders},
                "kinds": {path: storage["kinds"].get(path, "missing") for path in paths},
            },
        }


def example_plan(tmp_path):
    """The plan for inventories/example on the bare reference host."""
    return Site(tmp_path).plan()
