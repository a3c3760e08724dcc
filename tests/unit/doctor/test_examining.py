"""The host's side: processes, containers, and requests to a real server on loopback."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import command
from ansible_collections.npuops.provision.plugins.module_utils.inspection import containers, servers, units
from ansible_collections.npuops.provision.plugins.module_utils.inspection.probe import Patient
from ansible_collections.npuops.provision.plugins.module_utils.inspection.processes import Process

KEY = "hunter2"
SERVER = """
import json, os
from http.server import BaseHTTPRequestHandler, HTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_open = self.path == "/health" or self.headers["Authorization"] == "Bearer hunter2"
        self.send_response(401 if not is_open else 404 if self.path == os.environ["LACKS"] else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"id": "m"}], "choices": [{"text": "Paris, hunter2"}]}).encode())
    do_POST = do_GET

server = HTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""


@contextmanager
def llama_server(folder, *flags, lacks="", **environment):
    (folder / "llama-server").write_text(SERVER)
    argv, environment = [sys.executable, "-I", "llama-server", *flags], {"LACKS": lacks, **environment}
    with subprocess.Popen(
        argv, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        try:
            port = int(child.stdout.readline())
            found = servers.Found(servers.new_service("it", "container", "running", managed=False))
            servers.attach(found, Process(child.pid))
            yield found, port
        finally:
            child.kill()


@pytest.mark.parametrize(
    ("flags", "environment"),
    [(["--api-key", f"{KEY},other"], {}), (["--api-key-file", "keys"], {}), ([], {"LLAMA_API_KEY": KEY})],
)
def test_a_server_is_probed_with_its_own_key_which_is_never_reported(tmp_path, flags, environment):
    (tmp_path / "keys").write_text(f"# ours\n{KEY}\n")
    with llama_server(tmp_path, *flags, **environment) as (found, port):
        assert (found.facts["kind"], found.facts["endpoint"]) == ("llama_cpp", f"http://127.0.0.1:{port}/v1")
        probe = Patient(*found.address, found.key).probe(30, iter([5, 5, 70]).__next__, found.secrets)
    assert probe == {"outcome": "answered", "text": "Paris, ***", "aicore_before": 5, "aicore_peak": 70}
    assert KEY not in json.dumps(found.facts)


def test_an_unknown_key_is_not_a_failure(tmp_path):
    with llama_server(tmp_path) as (found, _):
        assert Patient(*found.address).health(30) == 200
        assert Patient(*found.address).probe(30, None, ())["outcome"] == "unauthorized"
    assert Patient(*found.address).health(30) == 0


@pytest.mark.parametrize(("lacks", "peak"), [("", 0), ("/v1/completions", None)])
def test_a_chip_counts_as_idle_only_while_requests_flow(tmp_path, lacks, peak):
    with llama_server(tmp_path, lacks=lacks) as (found, _):
        assert Patient(*found.address, KEY).probe(30, lambda: 0, ())["aicore_peak"] == peak


def test_nothing_is_sent_to_a_port_that_another_process_has(tmp_path):
    with llama_server(tmp_path) as (_, port), llama_server(tmp_path, "--port", str(port)) as (second, _):
        assert (second.address, second.facts["listens"]) == (None, False)


@pytest.mark.parametrize(
    ("line", "itself", "within"),
    [
        ("/usr/bin/python3 -I /usr/local/bin/vllm serve /m", "vllm", "vllm"),
        ("python -m vllm.entrypoints.openai.api_server", "vllm", "vllm"),
        ("/opt/bin/llama-server -c 4096", "llama_cpp", "llama_cpp"),
        ("python3 openai_server.py --model-type=7", "rdk_llm", "rdk_llm"),
        ("sudo vllm serve /m", None, "vllm"),
        ("vllm bench serve", None, None),
        ("python3 openai_server.py", None, None),
        ("python3", None, None),
    ],
)
def test_servers_are_known_by_their_command(line, itself, within):
    assert (servers.kind_of(line.split()), servers.kind_within(line.split())) == (itself, within)


def inspected(host=(), state=(), user="", environment=(), restarts=0):
    return {
        "Id": "a" * 64,
        "Name": "/qwen",
        "Created": "2026-01-01T10:00:00.1Z",
        "Path": "/bin/bash",
        "Args": ["-lc", f"cd /m && vllm serve . --api_key '{KEY}' --dtype=half -q ascend"],
        "RestartCount": restarts,
        "State": {"Status": "exited", "ExitCode": 1, "StartedAt": "2026-01-01T10:00:01Z", **dict(state)}
        | {"FinishedAt": "2026-01-01T10:00:02Z"},
        "Config": {"Image": "image", "User": user, "Env": list(environment)},
        "HostConfig": {"Devices": [{"PathOnHost": "/dev/davinci2"}], "Runtime": "runc", **dict(host)},
    }


@pytest.fixture
def examine(monkeypatch):
    def examined(container, log=""):
        monkeypatch.setattr(containers, "run", lambda *_, **__: command.Result(0, log))
        (found,) = containers.examine(container, [], 30)
        found.explain_log(serves=False)
        return found.facts

    return examined


def test_a_containers_secrets_stay_on_the_host(examine):
    container = inspected(environment=["HF_TOKEN=swordfish", "ASCEND_VISIBLE_DEVICES=marlin"])
    facts = examine(container, f"aicore timeout in {KEY}\nError: swordfish was refused")
    assert (facts["causes"][0]["line"], facts["complaint"]) == ("aicore timeout in ***", "Error: *** was refused")
    assert [word for word in (KEY, "swordfish", "marlin") if word in json.dumps(facts)] == []
    assert (facts["kind"], facts["cards"], facts["make"]["dtype"], facts["make"]["quantized"]) == (
        "vllm",
        [2],
        "half",
        True,
    )


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ({}, "failed"),
        ({"ExitCode": 0}, "stopped"),
        ({"ExitCode": 137}, "stopped"),
        ({"ExitCode": 137, "OOMKilled": True}, "failed"),
        ({"Status": "created", "ExitCode": 0}, "stopped"),
        ({"Status": "created", "ExitCode": 128, "Error": "failed to mount src"}, "failed"),
        ({"Status": "restarting"}, "restarting"),
    ],
)
def test_a_stop_on_request_is_no_failure(examine, state, expected):
    assert examine(inspected(state=state))["state"] == expected


@pytest.mark.parametrize(("runtime", "cards"), [("ascend", [0, 1, 5]), ("runc", [])])
def test_only_the_ascend_runtime_gives_cards_by_the_variable(examine, runtime, cards):
    container = inspected({"Devices": None, "Runtime": runtime}, environment=["ASCEND_VISIBLE_DEVICES=0-1,5"])
    assert examine(container)["cards"] == cards


@pytest.mark.parametrize(
    ("user", "host", "mode", "closed"),
    [
        ("", {}, 0o000, False),
        ("root", {"CapDrop": ["ALL"]}, 0o000, True),
        ("", {"CapDrop": ["CAP_DAC_OVERRIDE"]}, 0o000, True),
        ("", {"CapDrop": ["ALL"], "CapAdd": ["dac_override"]}, 0o000, False),
        ("", {"CapDrop": ["ALL"]}, 0o666, False),
        ("54321:54321", {}, 0o660, True),
        ("54321:54321", {"GroupAdd": [str(os.getgid())]}, 0o660, False),
        ("somebody", {}, 0o660, False),
    ],
)
def test_whether_a_container_may_open_a_node(tmp_path, user, host, mode, closed):
    node = tmp_path / "node"
    node.touch()
    node.chmod(mode)
    make = containers.read_make(inspected({"Devices": [{"PathOnHost": str(node)}], **host}, user=user), [])
    assert bool(make["closed_nodes"]) == closed


def test_a_server_started_later_in_a_container_has_only_its_own_log_read(monkeypatch):
    asked = []
    monkeypatch.setattr(containers, "run", lambda argv, **_: asked.extend(argv) or command.Result(0, ""))
    monkeypatch.setattr(containers.time, "time", lambda: 1_800_000_000)
    monkeypatch.setattr(Process, "seconds", 100)
    server = Process(os.getpid())
    vars(server).update(argv=["vllm", "serve", "--headless"], environment={})
    containers.examine({**inspected(state={"Status": "running"}), "NetworkSettings": {}}, [server], 30)
    assert "--since=1799999898" in asked


def test_canns_own_logs_are_read_if_this_run_wrote_them(tmp_path, examine):
    logs = tmp_path / "ascend/log/debug/plog"
    logs.mkdir(parents=True)
    (logs / "new.log").write_text("'device ip' is not set correctly")
    (logs / "old.log").write_text("aicore timeout")
    os.utime(logs / "old.log", (0, 0))
    os.mkfifo(logs / "pipe")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"HOME": str(tmp_path)}) as child:
        os.write(child.stdin.fileno(), b"up\n")
        child.stdout.readline()
        facts = examine(inspected(state={"Status": "running", "Pid": child.pid, "StartedAt": "2020-01-01T00:00:00Z"}))
    assert [cause["code"] for cause in facts["causes"]] == ["hccn-not-mounted"]


def test_a_stopped_docker_is_not_asked_since_its_socket_would_start_it(monkeypatch):
    monkeypatch.setattr(containers.systemd, "show", lambda _: {"ActiveState": "inactive", "UnitFileState": "enabled"})
    monkeypatch.setattr(containers.docker, "daemon_flags", lambda: None)
    monkeypatch.setattr(containers, "which", lambda _: None)
    monkeypatch.setattr(containers, "read_config", dict)
    monkeypatch.setattr(containers, "run", lambda argv, **_: pytest.fail(f"{argv} was run"))
    engine, found = containers.read_engine(30)
    assert (engine["state"], engine["expected"], found) == ("stopped", True, [])


def test_a_unit_made_by_hand_is_found_when_it_has_failed(tmp_path, monkeypatch):
    (tmp_path / "mine.service").write_text(f"ExecStart=/bin/sh -c 'exec /opt/llama-server \\\n --api-key {KEY}'\n")
    (tmp_path / "boxed.service").write_text("ExecStart=/usr/bin/docker run image vllm serve /m\n")
    answers = {"systemctl": "ActiveState=failed\nExecMainStatus=1", "journalctl": f"error: invalid argument: {KEY}"}
    monkeypatch.setattr(units.systemd, "UNIT_FOLDER", tmp_path)
    monkeypatch.setattr(units.systemd, "names_matching", lambda _: set())
    monkeypatch.setattr(units, "run", lambda argv: command.Result(0, answers[argv[0]]))
    (found,) = units.examine([])
    found.explain_log(serves=False)
    assert (found.facts["name"], found.facts["state"]) == ("mine.service", "failed")
    assert found.facts["causes"][0]["line"] == "error: invalid argument: ***"


def test_a_program_that_outlives_its_kill_is_left_behind(monkeypatch):
    """As npu-smi does, when it is stuck in the driver."""
    survivors = []

    def spare(process):
        survivors.append(process)

    with monkeypatch.context() as patch:
        patch.setattr(subprocess.Popen, "kill", spare)
        patch.setattr(command, "_SECONDS_TO_DIE", 0.01)
        result = command.run(["sleep", "600"], timeout=0.01)
    (survivor,) = survivors
    was_alive = survivor.poll() is None
    survivor.kill()
    survivor.wait()
    assert (result.status, was_alive) == (command.TIMED_OUT, True)
