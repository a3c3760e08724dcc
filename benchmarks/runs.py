"""Times site.yml on one and on ten copies of a800, beside a plain play, and prints the table of docs/speed.md."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import shlex
import shutil
import statistics
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ansible import release

from lab import Lab, LabError, mitogen

from .timing import ANSIBLE_PLAYBOOK, ROOT, timed

HOST = "a800"
BASELINE_TASKS = 60
MOST_CALLS, MOST_OF_BASELINE, MOST_PER_HOST = 29, 0.5, 0.7
FIRST, RERUN, WITH_MITOGEN, BASELINE = "First run", "Rerun", "Rerun with Mitogen", "Baseline"


@dataclass(frozen=True)
class Figures:
    calls: float  # For each host, like `skipped`. Mitogen does not log its calls.
    skipped: float
    seconds: float
    peak_mib: float


Table = Mapping[tuple[str, int], Sequence[Figures]]


class Bench:
    """Each host is the a800 of a fleet of its own, with the variables that inventories/lab gives it."""

    def __init__(self, labs: Sequence[Lab], scratch: Path) -> None:
        self._scratch = scratch
        self._names = [lab.name for lab in labs]
        hosts = {
            lab.name: {
                "ansible_host": lab.up(HOST, fresh=True).address,
                "ansible_user": "root",
                "ansible_ssh_common_args": shlex.join(["-F", str(lab.ssh_config), "-o", f"HostKeyAlias={HOST}"]),
            }
            for lab in labs
        }
        (scratch / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
        shared = scratch / "group_vars/all"
        shared.mkdir(parents=True)
        for source in ("group_vars/all.yml", f"host_vars/{HOST}.yml"):
            shutil.copy(ROOT / "inventories/lab" / source, shared)
        tasks = [{"ansible.builtin.file": {"path": "/etc", "state": "directory"}}] * BASELINE_TASKS
        play = {"hosts": "all", "become": True, "gather_facts": False, "tasks": tasks}
        (scratch / "baseline.json").write_text(json.dumps([play]))

    def run(self, kind: str, hosts: int) -> Figures:
        playbook = self._scratch / "baseline.json" if kind == BASELINE else ROOT / "site.yml"
        log = self._scratch / "log"
        log.unlink(missing_ok=True)
        settings = {
            "XDG_CACHE_HOME": str(self._scratch / "cache"),
            # A line for each module call, without the results that -vvv would print.
            "ANSIBLE_LOG_PATH": str(log),
            "ANSIBLE_LOG_VERBOSITY": "3",
            **(mitogen.SETTINGS if kind == WITH_MITOGEN else {}),
        }
        limit = ",".join(self._names[:hosts])
        run = timed([ANSIBLE_PLAYBOOK, playbook, "-i", self._scratch / "hosts.json", "--limit", limit], settings)
        recap = re.findall(r" changed=(\d+) .* skipped=(\d+) ", run.output)
        if [int(changed) > 0 for changed, _ in recap] != [kind == FIRST] * hosts:
            raise LabError(f"{kind} did not change what it should, and only that:\n{run.output[-4000:]}")
        print(f"{kind}, {hosts} host(s): {run.seconds:.1f} s", file=sys.stderr)
        calls, skipped = log.read_text().count("Using module file"), sum(int(each) for _, each in recap)
        if kind == BASELINE and calls != BASELINE_TASKS * hosts:
            raise LabError(f"Module calls are miscounted: the baseline's {BASELINE_TASKS} tasks gave {calls / hosts}.")
        return Figures(calls / hosts, skipped / hosts, run.seconds, run.all_processes_mib)


def measure(hosts: int, rounds: int) -> Table:
    """The kinds of run take turns, so that a change in the machine's load falls on all of them."""
    table: dict[tuple[str, int], list[Figures]] = {}
    for count in sorted({1, hosts}):
        labs = [Lab(f"bench-{number}") for number in range(count)]
        try:
            with tempfile.TemporaryDirectory() as scratch:
                bench = Bench(labs, Path(scratch))
                # No target uses a larger fleet's baseline, which is slow.
                repeated = (RERUN, BASELINE) * rounds if count == 1 else (*[RERUN] * rounds, BASELINE)
                for kind in (FIRST, *repeated, WITH_MITOGEN):
                    table.setdefault((kind, count), []).append(bench.run(kind, count))
        finally:
            for lab in labs:
                lab.down()
    return table


def report(table: Table, hosts: int) -> bool:
    """Prints the tables, and says whether every target is met."""
    seconds = {key: statistics.median(run.seconds for run in runs) for key, runs in table.items()}
    print("| Run | Hosts | Module calls | Skipped tasks | Wall time | Peak memory |")
    print("| --- " * 6 + "|")
    for (kind, count), runs in table.items():
        times = sorted(run.seconds for run in runs)
        took = f"{seconds[kind, count]:.1f} s" + (f" ({times[0]:.1f} to {times[-1]:.1f})" if runs[1:] else "")
        peak, calls = max(run.peak_mib for run in runs), f"{runs[0].calls:g}" if runs[0].calls else "Not logged"
        print(f"| {kind} | {count} | {calls} | {runs[0].skipped:g} | {took} | {peak:.0f} MiB |")
    targets = {
        "A rerun's module calls": (max(run.calls for run in table[RERUN, 1]), MOST_CALLS),
        "A rerun's time, against the baseline's": (seconds[RERUN, 1] / seconds[BASELINE, 1], MOST_OF_BASELINE),
    }
    if hosts > 1:
        growth = seconds[RERUN, hosts] / seconds[RERUN, 1]
        targets[f"A rerun of {hosts} hosts, against one"] = (growth, MOST_PER_HOST * hosts)
    print("\n| Target | Result | At most |\n| --- | --- | --- |")
    for title, (result, most) in targets.items():
        print(f"| {title} | {round(result, 2):g} | {most:g} |")
    return all(result <= most for result, most in targets.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=10, help="the size of the larger fleet")
    parser.add_argument("--rounds", type=int, default=3, help="how often a rerun and the baseline are timed")
    args = parser.parse_args()
    load = os.getloadavg()[0]
    try:
        table = measure(args.hosts, args.rounds)
    except LabError as error:
        sys.exit(str(error))
    is_met = report(table, args.hosts)
    machine = f"{platform.machine()}, {os.cpu_count()} cores, load {load:.1f} at the start"
    print(f"\nansible-core {release.__version__}, {machine}.")
    if not is_met:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
