"""What a host's programs print gives a result or an error of ours, and a failed reading never means "nothing runs"."""

import json
import random
import re
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import command, detached, dnf, docker, systemd, tcp_table
from ansible_collections.npuops.provision.plugins.module_utils.command import CUT_OFF, NOT_FOUND, TIMED_OUT, Result
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.module_utils.group import engine as member
from ansible_collections.npuops.provision.plugins.module_utils.inspection import containers
from ansible_collections.npuops.provision.plugins.module_utils.removal import paths

from tests.unit.parsers.host_readers import CONTAINER, DOCUMENTS, FILES, HOST_READERS, PROGRAMS
from tests.unit.parsers.readers import SEAT, with_one_value_replaced

SPLICES = [b"", b"\0", b"\xff\xfe", b"\n", b"\n\n", b" ", b"\t", b":", b'"', b"\\x", "²\u2028".encode(), b"[" * 2000]
NO_SOCKET = Result(1, "[]\n", "failed to connect to the docker API: connect: no such file or directory")


def survives(name, content):
    with suppress(ProvisionError):
        HOST_READERS[name].read(None, content)


def answering(monkeypatch, module, answer):
    monkeypatch.setattr(module, "run", lambda *_, **__: answer)


@pytest.mark.parametrize("name", HOST_READERS)
def test_noise_and_damage(name):
    sample, chance = HOST_READERS[name].sample, random.Random(name)
    assert HOST_READERS[name].read(None, sample)
    for at in (0, *chance.sample(range(len(sample)), min(len(sample), 60))):
        insert = chance.choice([*SPLICES, chance.randbytes(8)])
        for content in (sample[:at], sample[at:], sample[:at] + insert + sample[at + chance.randrange(3) :]):
            survives(name, content)
    for number in re.finditer(rb"\d+", sample):
        survives(name, sample[: number.start()] + b"9" * 5000 + sample[number.end() :])


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_with_any_one_value_of_another_type(name):
    for new in (None, True, 1.5, "", "a", [], [None], {}):
        for document in with_one_value_replaced(json.loads(DOCUMENTS[name].sample), new):
            survives(name, json.dumps(document).encode())


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_warning_before_the_answer_changes_nothing(name):
    reader, warnings = PROGRAMS[name], b"WARNING: no swap limit support\n[WARN] 2 plugins are old\n\n"
    assert reader.read(None, warnings + reader.sample) == reader.read(None, reader.sample)


def test_a_cut_inspection_is_never_no_container_and_is_not_quoted():
    reader = DOCUMENTS["docker container inspect"]
    for content in (b"null", b"{}", b"[null]", *(reader.sample[:at] for at in range(len(reader.sample) - 1))):
        with pytest.raises(ProvisionError, match=r"`docker container inspect` printed is cut short") as caught:
            reader.read(None, content)
        assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("names", [None, ["a"]])
@pytest.mark.parametrize(
    ("answer", "flags", "is_known"),
    [
        (Result(NOT_FOUND, "", "docker: No such file or directory"), None, True),
        (NO_SOCKET, None, True),
        (NO_SOCKET, [], False),
        (Result(TIMED_OUT, ""), None, False),
        (Result(CUT_OFF, ""), None, False),
        (Result(1, "[]", "Error response from daemon: out of memory"), None, False),
    ],
)
def test_a_failure_means_no_containers_only_where_no_docker_runs(monkeypatch, names, answer, flags, is_known):
    answering(monkeypatch, docker, answer)
    monkeypatch.setattr(docker, "daemon_flags", lambda: flags)
    if is_known:
        assert docker.containers(names) == []
    else:
        with pytest.raises(ProvisionError, match="did not say which containers"):
            docker.containers(names)


@pytest.mark.parametrize("words", ["Error response from daemon: No such container: b", "Error: No such object: b"])
def test_a_container_that_has_gone_hides_no_other(monkeypatch, words):
    answering(monkeypatch, docker, Result(1, json.dumps([CONTAINER]), f"WARNING: old\n{words}\n"))
    assert [each["name"] for each in docker.containers(["qwen", "b"])] == ["qwen"]


@pytest.mark.parametrize("printed", ["", "[{", "[{}]"])
def test_doctor_takes_a_damaged_inspection_for_no_answer(monkeypatch, printed):
    monkeypatch.setattr(containers, "run", lambda argv, **_: Result(0, "0123456789ab\n" if "ls" in argv else printed))
    assert containers._inspect_all(1) is None


def test_a_warden_outlasts_a_silent_docker_and_shows_no_key(monkeypatch):
    container = member.Container(SEAT, Path("compose.yaml"))
    answering(monkeypatch, docker, Result(TIMED_OUT, ""))
    answering(monkeypatch, member, NO_SOCKET)
    assert (container.death(), container.api_key(), container.log()) == (None, "", "")


@pytest.mark.parametrize(
    ("answer", "is_booted", "is_known"),
    [
        (Result(TIMED_OUT, ""), True, False),
        (Result(1, "", "Failed to get properties: Connection reset by peer"), True, False),
        (Result(1, "", "Failed to connect to bus: Host is down"), False, True),
        (Result(1, "", "Unit name a@.service is neither a valid invocation ID nor unit name."), True, True),
    ],
)
def test_a_unit_is_busy_while_systemd_does_not_answer(monkeypatch, tmp_path, answer, is_booted, is_known):
    answering(monkeypatch, systemd, answer)
    monkeypatch.setattr(systemd, "_BOOTED", tmp_path if is_booted else tmp_path / "none")
    assert systemd.is_busy("a") is not is_known
    if is_known:
        assert not systemd.is_active("a")
    else:
        with pytest.raises(ProvisionError, match="systemd did not say"):
            systemd.is_active("a")


def test_only_listening_sockets_count():
    [(address, port, link)] = tcp_table.listeners(FILES["net/tcp"].sample.decode())
    assert (str(address), port, link) == ("0.0.0.0", 8000, "socket:[4711]")


def test_a_mount_with_a_wide_space_in_its_name_is_seen(monkeypatch):
    monkeypatch.setattr(paths, "read_text", lambda _: "2 1 8:1 /模\u3000型 /a/模\u3000型 rw - xfs /dev/a rw\n")
    assert paths.mounts_in(Path("/a")) == [Path("/a/模\u3000型")]


def test_the_kernel_hold_round_trips():
    chance, lines = random.Random(0), ["exclude=a", "excludepkgs = a, b", "# exclude=c", "", "best=1", "[other]"]
    for _ in range(200):
        config = "\n".join(["[main]", *chance.choices(lines, k=4), ""])
        assert dnf.with_kernel_hold(held := dnf.with_kernel_hold(config)) == held != config
        assert dnf.without_kernel_hold(held) == config


@pytest.mark.parametrize("script", ["exec yes", "exec yes >&2"])
def test_an_endless_program_is_stopped_at_the_limit(monkeypatch, script):
    monkeypatch.setattr(command, "MAX_OUTPUT_BYTES", 100_000)
    result = command.run(["sh", "-c", script])
    assert result.status == CUT_OFF
    assert "over the limit of 100,000 bytes" in result.stderr
    assert len(result.stdout) < 200_000


@pytest.mark.parametrize(
    ("script", "timeout", "result"),
    [
        (r"cat; printf 'a\r\nb\r\377'; echo c >&2; exit 3", 60, Result(3, "a\nb\n\ufffd", "c\n")),
        ("(sleep 0.1; echo late) &", 60, Result(0, "late\n")),
        ("sleep 2 &", 0.1, Result(TIMED_OUT, "", "sh gave no answer in 0 s")),
        ("exec sleep 60 >&- 2>&-", 0.1, Result(TIMED_OUT, "", "sh gave no answer in 0 s")),
    ],
)
def test_a_program_is_over_when_it_has_ended_and_its_pipes_are_closed(script, timeout, result):
    assert command.run(["sh", "-c", script], timeout=timeout) == result


@pytest.mark.parametrize(("merged", "sizes"), [(False, (200_000, 200_000)), (True, (400_000, 0))])
def test_neither_pipe_blocks_the_other(merged, sizes):
    code = "import sys; sys.stderr.write('e' * 200_000); sys.stdout.write('o' * 200_000)"
    result = command.run([sys.executable, "-I", "-S", "-c", code], merge_output=merged)
    assert (len(result.stdout), len(result.stderr)) == sizes


@pytest.mark.parametrize(
    ("written", "status"), [("0\n", 0), ("2\n", 2), ("", detached.KILLED), ("\0", detached.KILLED)]
)
def test_only_the_end_of_a_jobs_log_is_read(monkeypatch, tmp_path, written, status):
    for name, value in {"LOG_FOLDER": tmp_path, "JOB_FOLDER": tmp_path, "MAX_LOG_BYTES": 8}.items():
        monkeypatch.setattr(detached, name, value)
    (tmp_path / "a.log").write_bytes(b"start\n99%\rdone")
    (tmp_path / "a.status").write_text(written)
    assert detached.Job("a", 1).result() == Result(status, "99%\ndone")
