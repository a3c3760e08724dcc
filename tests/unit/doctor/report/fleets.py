"""Diagnoses and reports, made up."""

from datetime import datetime, timezone

from ansible_collections.npuops.provision.plugins.plugin_utils.doctor.diagnosis import LAYERS
from ansible_collections.npuops.provision.plugins.plugin_utils.doctor.report.fleet import make_report

NOW = datetime(2026, 3, 1, 12, 30, tzinfo=timezone.utc)
UNREACHABLE = {"unreachable": True, "msg": "Failed to connect to the host via ssh: No route to host"}
VERSIONS = {"kernel": "6.6.0-132", "driver": "25.5.2", "firmware": "7.8.0.7.220", "cann": "8.5.0", "docker": "28.5.2"}


def chip(node=0, process="VLLMWorker", **changes):
    holders = [{"pid": 4000 + node, "name": process, "memory_mb": 26000, "container": "qwen"}]
    numbers = {"node": node, "npu_id": node, "chip_id": 0, "memory_used_mb": 24576, "memory_total_mb": 32768}
    return {**numbers, "name": "910B4", "health": "OK", "aicore_percent": 0, "holders": holders, **changes}


def service(**changes):
    return {
        "name": "qwen",
        "kind": "vllm",
        "managed": True,
        "image": "vllm-ascend:v0.18.0",
        "state": "running",
        "cards": list(range(8)),
        "endpoint": "http://127.0.0.1:8000/v1",
        "probe": None,
        **changes,
    }


def finding(severity="blocking", **changes):
    words = {"seen": "NPU 3 reports Alarm.", "fix": "Run `npu-smi info -t health -i 3 -c 0`."}
    return {"code": "card-unhealthy", "severity": severity, "layer": "npu-smi", **words, **changes}


def diagnosis(**changes):
    """A healthy server. A change is a key of the diagnosis or of its versions."""
    broken = changes.get("first_broken")
    return {
        "machine": "8 x Ascend 910B4",
        "system": "openEuler 24.03 (LTS-SP3)",
        "versions": {key: changes.pop(key, usual) for key, usual in VERSIONS.items()},
        "layers": [{"name": name, "status": "broken" if name == broken else "ok", "detail": "Seen"} for name in LAYERS],
        "first_broken": None,
        "chips": [chip(node) for node in range(8)],
        "roce": {"fabric": "default", "ports": [], "needed": []},
        "services": [service()],
        "findings": [],
        **changes,
    }


def broken(**changes):
    chips = [chip(node, health="Alarm" if node == 3 else "OK") for node in range(8)]
    return diagnosis(first_broken="npu-smi", chips=chips, findings=[finding()], **changes)


def saying(text):
    """A host whose every free text is this one."""
    holders = [{"pid": 1, "name": text, "memory_mb": 1, "container": text}]
    return diagnosis(
        **dict.fromkeys(["machine", "system", "first_broken", *VERSIONS], text),
        layers=[{"name": text, "status": "broken", "detail": text}],
        chips=[chip(name=text, health=text, holders=holders)],
        services=[service(**dict.fromkeys(["name", "kind", "image", "state", "endpoint", "probe"], text))],
        findings=[finding(**dict.fromkeys(["code", "layer", "seen", "fix"], text))],
    )


def report_of(hosts):
    """Each host is a diagnosis, or the result of a task that failed."""
    results = {
        name: {"ansible_facts": {"npu_diagnosis": host}} if host and "layers" in host else host
        for name, host in hosts.items()
    }
    return make_report(results, NOW)


def small_fleet():
    return report_of(
        {
            "npu-1": diagnosis(chips=[chip()], services=[service(probe="It answered, and AICore use rose.")]),
            "npu-2": diagnosis(chips=[chip()], services=[], driver="25.5.1"),
            "npu-3": diagnosis(
                chips=[chip(3, health="Alarm")], services=[], first_broken="npu-smi", findings=[finding()]
            ),
            "npu-4": UNREACHABLE,
        }
    )
