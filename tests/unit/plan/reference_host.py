"""What inspection says of the reference host: a bare Atlas 800I A2 with the SP3 disc in its drive."""

from tests.unit.plan.cann_facts import NO_CANN

GIB = 2**30
SP3 = "6.6.0-132.0.0.111.oe2403sp3.aarch64"
SP3_UPDATED = "6.6.0-144.0.0.130.oe2403sp3.aarch64"
SP4 = "6.6.0-159.0.0.140.oe2403sp4.aarch64"
JAMMY = "5.15.0-119-generic"
DATA = "/home/npuops"
DRIVE = "/dev/sr0"

TOOLS = ["gcc", "gcc-c++", "make", "tar", "iptables"]  # What a minimal system lacks, beside the headers.
DRIVER_PATHS = {
    "/usr/local/dcmi": "folder",
    "/usr/local/Ascend/driver/tools/hccn_tool": "file",
    "/usr/local/bin/npu-smi": "file",
    "/usr/local/Ascend/driver/lib64": "folder",
    "/usr/local/Ascend/driver/version.info": "file",
    "/etc/ascend_install.info": "file",
    "/etc/hccn.conf": "file",
}


def offers(kernel=SP3, names=(*TOOLS, "htop")):
    """The package files of a disc or mirror."""
    headers = [f"kernel-devel-{kernel}.rpm", f"kernel-headers-{kernel}.rpm"]
    return [*(f"{name}-1.0-1.oe2403sp3.aarch64.rpm" for name in names), *headers]


def disc(**changes):
    return {"error": None, "release": "24.03-LTS-SP3", "arch": "aarch64", "key": "KEY", "offers": offers(), **changes}


def _bare_host():
    return {
        "system": {
            "id": "openEuler",
            "name": "openEuler 24.03 (LTS-SP3)",
            "release": "24.03-LTS-SP3",
            "arch": "aarch64",
            "memory": 512 * GIB,
            "memory_available": 500 * GIB,
            "virtual": False,
            "dnf": True,
            "apt": False,
            "firewalld": True,
            "ufw": False,
            "apparmor": False,
            "listening_ports": [22],
        },
        "board": dict.fromkeys(["soc", "id", "model", "driver"]),
        "kernel": {
            "running": SP3,
            "next_boot": SP3,
            "installed": [SP3],
            "has_headers": False,
            "compiler": None,
            "signed_modules_only": False,
        },
        "npu": {
            **dict.fromkeys(["driver", "firmware", "running_firmware"]),
            **{key: [] for key in ("pci", "built_for", "nodes", "chips", "health_codes", "reboot_reasons")},
            **{"installing": False, "cut": [], "flaws": [], "change": None, "processes": []},
            "driver_is_rpm": False,
            "error": "npu-smi is not installed.",
        },
        "packages": {"missing": [], "discs": {DRIVE: disc()}, "configured_disc": None, "mirrors_offer": None},
        "docker": {
            **dict.fromkeys(["daemon", "client", "version", "package", "other_containerd", "unit", "daemon_flags"]),
            **dict.fromkeys(["config_error", "storage_driver", "root_bytes", "compose"]),
            **dict.fromkeys(["static_files_whole", "unit_is_ours", "unit_active", "answers"], False),
            **dict.fromkeys(["restart_owed", "selinux", "snap"], False),
            **{key: [] for key in ("roots_with_data", "foreign_in_wanted_root", "images", "containers")},
            "root": "/var/lib/docker",
            "ascend_runtime": {"version": None, "is_whole": False, "is_default": False},
        },
        "cann": dict(NO_CANN),
        "hccn": None,
        "in_order": {
            "disc": None,
            **dict.fromkeys(["kernel_held", "kernel_free", "model_cache", "vllm_ports_closed"], False),
        },
        "llama_cpp": {
            "cpu": "a-cpu",
            "builds": {},
            "current": None,
            "has_services": False,
            "running": [],
            "ggufs": {},
        },
        "storage": {
            "data_dir": DATA,
            **{key: {} for key in ("space", "stored", "delivered", "downloaded", "folders", "kinds")},
            "superseded": [],
        },
        "npu_exporter": None,
        **dict.fromkeys(["ascend_blas", "cloudflared", "edge_board", "om_models", "own_services", "rdk_llm"]),
        "vllm_groups": None,
    }
