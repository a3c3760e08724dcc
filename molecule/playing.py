"""Runs site.yml against the test fleet as an operator would, and reads the outcome."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES, SPARE = ROOT / ".lab/files", ROOT / ".lab/spare"
SHARED_BUILDS = ROOT / ".lab/boards/rdk/llama.cpp-builds"
FLEET = os.environ["NPUOPS_LAB"]
_SETTINGS = {
    "NPUOPS_LAB": FLEET,
    "ANSIBLE_NOCOLOR": "1",
    "ANSIBLE_CALLBACK_PLUGINS": str(ROOT / "molecule/callback_plugins"),
}
ARCH = os.uname().machine
SERVERS = ("--inventory", "inventories/lab-servers")  # Flags for a run on a800 and a800b.
INSTALLERS = re.compile(r"(driver|firmware)-installer |dnf .*\binstall\b|rpm -[iU]")


@dataclass
class Run:
    status: int
    output: str

    @property
    def changed(self):
        return sum(map(int, re.findall(r" changed=(\d+) ", self.output)))

    @property
    def refused(self):
        """The codes of the findings that stopped the run."""
        return set(re.findall(r"\d+\. \[([a-z-]+)\]", self.output))

    @property
    def module_calls(self):
        """Needs -vvv."""
        return self.output.count("Using module file")


def start(*flags, playbook=ROOT / "site.yml", output, environment=None, **variables):
    """Variables go through a file, which keeps them off the command line and lets them be any text."""
    settings = Path(output.name + ".json")
    settings.write_text(json.dumps(variables, default=str, ensure_ascii=False))
    command = [Path(sys.executable).with_name("ansible-playbook"), playbook]
    if "--inventory" not in flags:  # That flag replaces the lab's inventory, and -i adds to it.
        command += ["-i", "inventories/lab", *(() if "--limit" in flags else ("--limit", "a800,localhost"))]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    return subprocess.Popen(
        [*command, "-e", f"@{settings}", *flags],
        cwd=ROOT,
        env={**inherited, **_SETTINGS, **(environment or {})},
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def attempt(*flags, **variables):
    with tempfile.TemporaryDirectory() as folder, Path(folder, "output").open("w+") as output:
        status = start(*flags, output=output, **variables).wait()
        output.seek(0)
        return Run(status, output.read())


def succeed(*flags, **variables):
    run = attempt(*flags, **variables)
    assert run.status == 0, run.output[-6000:]
    return run


def fail(*flags, **variables):
    run = attempt(*flags, **variables)
    assert run.status == 2, run.output[-6000:]
    return run


def files_like(folder, without=(), extra=()):
    """A folder of links to the lab's downloads, less those whose names hold a word, and with some others."""
    folder.mkdir(exist_ok=True)
    kept = [path for path in FILES.iterdir() if not any(word in path.name for word in without)]
    for path in [*kept, *extra]:
        (folder / path.name).symlink_to(path)
    return folder


def spare(*patterns):
    return [path for pattern in patterns for (path,) in [list(SPARE.glob(pattern))]]


def installer_calls(machine):
    return [call for call in machine.calls() if INSTALLERS.match(call)]


def fingerprint(machine):
    """Every file that a run might touch, but for its lock, the side files of reading rpm's database, and the logs
    and health records that Docker keeps for each container.
    """
    find = (
        "find /etc /home /media /opt /usr/bin /usr/sbin /usr/local /usr/src /var/cache /var/lib /run/npuops"
        " -path /var/lib/npuops.lock -prune -o -path '*/docker/containers/*/*' -prune -o"
        " -path '*/docker/containerd' -prune -o"
        " -path /var/lib/lab -prune -o -path /var/lib/systemd -prune -o -name 'rpmdb.sqlite-*' -o -name .ansible -prune"
        r" -o -type d -printf '%p %m\n' -o -printf '%p %s %m %T@\n'"
    )
    # Twice, because one listing of a container's overlay has been seen to differ from the next by an unchanged file.
    return machine.run(f"({find}; {find}) | sort --unique").stdout.splitlines()


def ask(machine, port=8000, model="HuggingFaceTB/SmolLM2-135M-Instruct", question="Hello", seconds=0):
    """A chat completion's text, or None. It waits that many seconds, or by default for ever."""
    body = json.dumps({"model": model, "messages": [{"role": "user", "content": question}], "temperature": 0})
    reply = machine.run(
        f"curl -sf -m {seconds} -H 'Content-Type: application/json' -d '{body}'"
        f" http://127.0.0.1:{port}/v1/chat/completions",
        check=False,
    )
    return json.loads(reply.stdout)["choices"][0]["message"]["content"] if reply.rc == 0 else None


def drop_connections(machine):
    """Kills what the test's own SSH logins started on the host, as a dying tunnel would."""
    rows = [row.split() for row in machine.run("ps -eo pid=,ppid=").stdout.splitlines()]
    family = [machine.run("systemctl show --property=MainPID --value ssh").stdout.strip()]
    for parent in family:
        family += [pid for pid, its_parent in rows if its_parent == parent]
    assert family[1:]
    machine.run(f"kill -KILL {' '.join(family[1:])}", check=False)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.5)
    return result


def inspect(machine, container):
    return json.loads(machine.run(f"docker inspect {container}").stdout)[0]
