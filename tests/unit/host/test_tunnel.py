"""The tunnel's secret, its switch, and how other people's tunnels are told apart."""

import base64
import itertools
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import tunnel_probe
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.module_utils.tunnel_others import tunnel_of
from ansible_collections.npuops.provision.plugins.module_utils.tunnel_secret import parse_credentials, parse_token
from ansible_collections.npuops.provision.plugins.module_utils.tunnel_switch import Outcome, switch
from ansible_collections.npuops.provision.plugins.plugin_utils.tunnel_report import report

from tests.unit.tunnels import CREDENTIALS, SECRET, TOKEN, TUNNEL, token


@pytest.mark.parametrize(
    "given",
    [
        TOKEN,
        f" {TOKEN}\r\n",
        f'"{TOKEN}"',
        TOKEN.rstrip("="),
        f"{TOKEN[:70]}\n  {TOKEN[70:]}",
        f"sudo cloudflared service install {TOKEN}",
        f"cloudflared tunnel run --token {TOKEN}",
    ],
)
def test_a_token_as_people_paste_it(given):
    secret = parse_token(given)
    assert (secret.tunnel, secret.text) == (TUNNEL, TOKEN)
    assert TOKEN not in repr(secret)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("", "empty"),
        (TOKEN[:-20], "cut short"),
        (f"{TOKEN}.e30.c2ln", "no dots"),
        ("v1.0-0123456789abcdef", "API token"),
        (token(tunnel="my-tunnel"), "does not decode"),
        (token(secret="not base64!"), "does not decode"),
        (base64.b64encode(b'{"a": 1}').decode(), "does not decode"),
        ("eyJ令牌", "does not decode"),
    ],
)
def test_a_bad_token_is_explained_without_being_quoted(given, words):
    with pytest.raises(ProvisionError, match=words) as error:
        parse_token(given)
    assert not given or given[3:20] not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_credentials_as_editors_save_them(encoding):
    secret = parse_credentials(f"{CREDENTIALS}\r\n".encode(encoding))
    assert (secret.tunnel, secret.text) == (TUNNEL, CREDENTIALS)


@pytest.mark.parametrize("content", [b"", b"[]", b"-----BEGIN ARGO TUNNEL TOKEN-----", CREDENTIALS[:-9].encode()])
def test_bad_credentials(content):
    with pytest.raises(ProvisionError, match="AccountTag") as error:
        parse_credentials(content)
    assert SECRET not in str(error.value)


@pytest.mark.parametrize(
    ("arguments", "environment", "tunnel"),
    [
        (f"tunnel run --token {TOKEN}", {}, TUNNEL),
        (f"tunnel run --token={TOKEN}", {}, TUNNEL),
        ("tunnel run", {"TUNNEL_TOKEN": TOKEN}, TUNNEL),
        ("--no-autoupdate tunnel run --token-file token", {}, TUNNEL),
        (f"tunnel run {TUNNEL.upper()}", {}, TUNNEL),
        ("--config by-id.yml tunnel run", {}, TUNNEL),
        ("tunnel --config by-name.yml run", {}, TUNNEL),
        ("tunnel run --cred-file id.json home", {}, TUNNEL),
        ("tunnel --config none.yml run home", {}, None),
        ("tunnel --config by-id.yml run --token cut", {}, None),
    ],
)
def test_whose_tunnel_it_is(tmp_path, arguments, environment, tunnel):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    (tmp_path / "id.json").write_text(CREDENTIALS)
    (tmp_path / "by-id.yml").write_text(f'tunnel: "{TUNNEL}"\n')
    (tmp_path / "by-name.yml").write_text("tunnel: home\ncredentials-file: ~/id.json\n")
    assert tunnel_of(["cloudflared", *arguments.split()], {"HOME": str(tmp_path), **environment}, tmp_path) == tunnel


DIAL = 'ERR Failed to dial a quic connection error="timeout: no recent network activity"'
REFUSAL = 'ERR Register tunnel error from server side error="Unauthorized: Invalid tunnel secret"'


@pytest.mark.parametrize(
    ("lines", "has_died", "trouble"),
    [
        ([DIAL, REFUSAL], False, "rejected"),
        ([REFUSAL, DIAL], False, "unreachable"),
        (['ERR Serve tunnel error error="control stream encountered a failure while serving"'], False, "rejected"),
        (["Could not lookup srv records on _v2-origintunneld._tcp"], True, "unreachable"),
        (["Error opening metrics server listener"], True, "crashing"),
        ([], False, "unreachable"),
    ],
)
def test_what_a_log_means(lines, has_died, trouble):
    assert tunnel_probe.classify("\n".join(lines), has_died=has_died) == trouble


def test_only_a_process_s_own_port_speaks_for_it():
    class Metrics(BaseHTTPRequestHandler):
        def do_GET(self):
            rule = {"hostname": "a.example", "path": None, "service": "ssh://localhost:22"}
            answers = {"/ready": {"readyConnections": 4}, "/config": {"version": 0, "config": {"ingress": [rule]}}}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answers[self.path]).encode())

    with HTTPServer(("127.0.0.1", 0), Metrics) as server, subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            assert (tunnel_probe.connections(os.getpid()), tunnel_probe.connections(other.pid)) == (4, 0)
            rules = [{"hostname": "a.example", "path": "", "service": "ssh://localhost:22"}]
            assert tunnel_probe.rules(os.getpid()) == (rules, True)
        finally:
            server.shutdown()


class Tunnels:
    """Counts it as a lockout when a ready tunnel is stopped with no other ready."""

    def __init__(self, old="ready", new=None, confirms=True, unit=None):
        self._old, self._new, self._confirms, self._unit = old, new, confirms, unit
        self.ready = {"old"} if old in ("ready", "revoked") else set()
        self.boots = "old"

    def _stop(self, name):
        assert self.ready != {name}, "locked out"
        self.ready.discard(name)

    def _start(self, name, trouble):
        self.ready |= set() if trouble else {name}
        return trouble and (trouble, "the log")

    def start_trial(self):
        return self._start("trial", self._new)

    def stop_trial(self):
        self._stop("trial")

    def trial_is_ready(self):
        return "trial" in self.ready

    def old_is_ready(self):
        return "old" in self.ready

    def stop_old(self):
        self._stop("old")

    def restore_old(self):
        return not self._start("old", self._old != "ready")

    def controller_confirms(self):
        assert "old" not in self.ready, "the controller may have come through the old tunnel"
        if isinstance(self._confirms, Exception):
            raise self._confirms
        return self._confirms

    def commit(self):
        self.boots = "new"
        return self._start("new", self._new or self._unit)


@pytest.mark.parametrize(
    ("situation", "result", "trouble", "ready", "boots"),
    [
        ({}, "applied", None, {"new"}, "new"),
        ({"old": "down"}, "applied", None, {"new"}, "new"),
        ({"new": "rejected"}, "rolled back", "rejected", {"old"}, "old"),
        ({"new": "crashing"}, "rolled back", "crashing", {"old"}, "old"),
        ({"new": "unreachable"}, "rolled back", "unreachable", {"old"}, "old"),
        ({"new": "unreachable", "old": "down"}, "untried", "unreachable", set(), "old"),
        ({"new": "rejected", "old": "down"}, "rolled back", "rejected", set(), "old"),
        ({"confirms": False}, "rolled back", "unconfirmed", {"old"}, "old"),
        ({"confirms": False, "old": "revoked"}, "applied", None, {"new"}, "new"),
        ({"unit": "crashing"}, "applied", "crashing", {"trial"}, "new"),
    ],
)
def test_a_switch(situation, result, trouble, ready, boots):
    tunnels = Tunnels(**situation)
    outcome = switch(tunnels, has_old=True, allow_unproven=False, may_go_forward=True)
    assert (outcome.result, outcome.trouble, tunnels.ready, tunnels.boots) == (result, trouble, ready, boots)


def test_unconfirmed_rules_are_not_committed_just_because_the_old_tunnel_is_slow_to_return():
    tunnels = Tunnels(old="revoked", confirms=False)
    assert switch(tunnels, has_old=True, allow_unproven=False, may_go_forward=False).result == "rolled back"
    assert (tunnels.ready, tunnels.boots) == ({"trial"}, "old")


def test_no_switch_loses_the_last_ready_tunnel():
    troubles, either = (None, "rejected", "crashing", "unreachable"), (True, False)
    for old, new, confirms, unit, allow in itertools.product(("ready", "revoked"), troubles, either, troubles, either):
        tunnels = Tunnels(old, new, confirms, unit)
        switch(tunnels, has_old=True, allow_unproven=allow, may_go_forward=True)
        assert tunnels.ready
        assert tunnels.boots == "old" or new is None


@pytest.mark.parametrize(("has_old", "allow"), [(False, False), (True, True)])
def test_an_unproven_tunnel_is_applied_only_first_or_with_consent(has_old, allow):
    outcome = switch(Tunnels("down", "unreachable"), has_old=has_old, allow_unproven=allow, may_go_forward=True)
    assert outcome == Outcome("applied", "unreachable", "the log")


def test_an_error_midway_brings_the_old_tunnel_back():
    tunnels = Tunnels(confirms=OSError("No space left on device"))
    with pytest.raises(OSError, match="No space"):
        switch(tunnels, has_old=True, allow_unproven=False, may_go_forward=True)
    assert (tunnels.ready, tunnels.boots) == ({"old", "trial"}, "old")


@pytest.mark.parametrize(
    ("outcome", "connections", "trouble", "failed", "words"),
    [
        (None, 4, None, False, ", connected"),
        (None, 0, "unreachable", False, "keeps retrying"),
        (None, 0, "rejected", True, "rejects the tunnel"),
        (("applied", "crashing"), 0, "unreachable", True, "exits when it runs"),
        (("rolled back", "rejected"), 4, None, True, "was rolled back"),
        (("rolled back", "unconfirmed"), 4, None, True, "ssh://localhost:22"),
        (("untried", "unreachable"), 0, "unreachable", False, "cloudflared_allow_unproven"),
    ],
)
def test_what_the_operator_is_told(outcome, connections, trouble, failed, words):
    found = {"changed": False, "actions": [], "diff": [], "version": "2026.8.2", "log": "", "parents_of_others": []}
    found |= {"connections": connections, "trouble": trouble}
    if outcome:
        found["outcome"] = {"result": outcome[0], "trouble": outcome[1], "log": ""}
    result = report({"id": TUNNEL, "closes_a_model": False}, found, check_mode=False)
    assert result.get("failed", False) == failed
    assert words in str(result["msg" if failed else "summary"])


@pytest.mark.parametrize(
    ("result", "parents", "words"), [("applied", ["bash (process 9)"], "bash (process 9)"), ("untried", [], "no key")]
)
def test_what_must_not_pass_for_success(result, parents, words):
    found = {"changed": True, "actions": [], "diff": [], "connections": 4, "parents_of_others": parents}
    told = report({"closes_a_model": True}, {**found, "outcome": {"result": result}}, check_mode=False)
    assert told["failed"]
    assert words in told["msg"]
