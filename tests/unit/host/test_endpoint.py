"""Proving an endpoint, against a server on loopback."""

import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import polling
from ansible_collections.npuops.provision.plugins.module_utils.endpoint import Endpoint, EndpointError

CHAT, PLAIN, MODELS = "/v1/chat/completions", "/v1/completions", "/v1/models"
HANG_UP, STALL = "hang up", "stall"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.path, self.headers.get("Authorization"), json.loads(body or "null")))
        answer = self.server.answers[self.path].pop(0)
        if answer == STALL:
            self.server.finished.wait()
        elif answer != HANG_UP:
            self.send_response(answer[0])
            self.end_headers()
            self.wfile.write(answer[1].encode())

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(polling, "time", SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: None))


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answers, server.finished = [], {}, threading.Event()
        server.client = Endpoint(*server.server_address, "sk-1")
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def dead():
    with socket.socket() as reserved:  # Bound and not listening, so nothing else can have the port.
        reserved.bind(("127.0.0.1", 0))
        yield Endpoint(*reserved.getsockname(), "sk-1")


def chat(**message):
    return 200, json.dumps({"choices": [{"message": message}]})


def test_it_waits_through_a_slow_start(server):
    server.answers["/health"] = [HANG_UP, (503, ""), (200, "")]
    server.client.wait_until_healthy(60, death=lambda: None)
    assert len(server.requests) == 3


def test_a_death_ends_the_wait_at_once(dead):
    with pytest.raises(EndpointError, match="died while starting"):
        dead.wait_until_healthy(1800, death=iter([None, "It died while starting."]).__next__)


def test_the_wait_has_an_end(dead):
    with pytest.raises(EndpointError, match=r"not healthy after 0 s.*start_timeout"):
        dead.wait_until_healthy(0.01, death=lambda: None)


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (chat(content=" 巴黎\n", reasoning="Hm"), "巴黎"),
        (chat(content=None, reasoning="Hm"), "Hm"),
        (chat(content="\n", reasoning_content="Hm"), "Hm"),
    ],
)
def test_a_completion(server, answer, text):
    server.answers[CHAT] = [answer]
    assert server.client.complete("qwen", 5) == text
    ((_, authorization, request),) = server.requests
    assert (authorization, request["model"], request["messages"][0]["role"]) == ("Bearer sk-1", "qwen", "user")


def test_a_base_model_completes_plain_text(server):
    server.answers = {
        CHAT: [(400, "you must provide a chat template")],
        PLAIN: [(200, '{"choices": [{"text": "Paris"}]}')],
    }
    assert server.client.complete("base", 5) == "Paris"
    assert "France" in server.requests[1][2]["prompt"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (chat(content=" "), "no text: HTTP 200"),
        ((200, '{"choices": []}'), "no text"),
        ((200, '{"choices": ["x"]}'), "no text"),
        ((200, "<html>It works</html>"), "no text.*It works"),
        ((400, "too long"), "HTTP 400 too long"),
        ((500, chat(content="Paris")[1]), "HTTP 500"),
        (HANG_UP, "gave no completion"),
    ],
)
def test_no_completion(server, answer, words):
    server.answers[CHAT] = [answer]
    with pytest.raises(EndpointError, match=words):
        server.client.complete("qwen", 5)


def test_a_stuck_worker(server):
    server.answers[CHAT] = [STALL]
    with pytest.raises(EndpointError, match=r"timed out.*stuck or dead worker"):
        server.client.complete("qwen", 0.05)


def test_the_key_must_be_enforced(server):
    server.answers[MODELS] = [(401, ""), (200, "")]
    server.client.require_key_to_be_enforced(MODELS)
    with pytest.raises(EndpointError, match=r"answered /v1/models without one \(HTTP 200\)"):
        server.client.require_key_to_be_enforced(MODELS)
    Endpoint(*server.server_address).require_key_to_be_enforced(MODELS)
    assert server.requests == [(MODELS, None, None)] * 2


def test_a_death_during_the_key_check_is_the_services_failure(dead):
    with pytest.raises(EndpointError):
        dead.require_key_to_be_enforced(MODELS)
