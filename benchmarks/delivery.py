"""Times `deliver` beside scp and ansible.builtin.copy on one lab host, and prints the tables of docs/delivery.md."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import platform
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab import Host, Lab, LabError

from .timing import ANSIBLE_PLAYBOOK, Run, timed

MIB = 2**20
FLEET, HOST, DEST = "bench", "a800", "/home/bench"
DELIVER, COPY = "npuops.provision.deliver", "ansible.builtin.copy"
FILES = 4
RERUNS = 5
LEAST_SHARE_OF_SCP, MOST_GROWTH = 0.7, 1.2
TITLES = {
    "scp": "`scp`",
    "cold": "`deliver`, cold",
    "warm": "`deliver`, warm",
    "copy": "`ansible.builtin.copy`",
}


class Model:
    """A folder of random files."""

    def __init__(self, folder: Path, mib: int) -> None:
        self.folder, self.mib, self.dest = folder, mib, f"{DEST}/{folder.name}"
        self.sums = []
        folder.mkdir()
        for number in range(FILES):
            digest = hashlib.sha256()
            with (folder / f"shard-{number}").open("wb") as stream:
                for _ in range(mib):
                    stream.write(block := os.urandom(MIB // FILES))
                    digest.update(block)
            self.sums.append(digest.hexdigest())


class Bench:
    def __init__(self, lab: Lab, host: Host, scratch: Path) -> None:
        self._lab, self._host, self._scratch = lab, host, scratch

    def transfer(self, method: str, model: Model) -> Run:
        """Into an empty destination, and checked afterwards."""
        self._host.run(f"rm -rf {model.dest} && mkdir -p {DEST}")
        if method == "cold":
            shutil.rmtree(self._scratch / "cache", ignore_errors=True)
        os.sync()  # An earlier method's write-back must not slow this one.
        if method == "scp":
            run = self._timed(["scp", "-r", "-F", self._lab.ssh_config, model.folder, f"{HOST}:{model.dest}"])
        else:
            run = self.play(COPY if method == "copy" else DELIVER, model, changed=1)
        if self._host.run(f"sha256sum {model.dest}/*").stdout.split()[::2] != model.sums:
            raise LabError(f"{method} did not bring the files intact")
        print(f"{method}, {model.mib} MiB: {run.seconds:.1f} s", file=sys.stderr)
        return run

    def play(self, module: str, model: Model, *, changed: int) -> Run:
        task = {module: {"src": f"{model.folder}/", "dest": model.dest}}
        playbook = self._scratch / "play.yml"
        playbook.write_text(json.dumps([{"hosts": HOST, "become": True, "gather_facts": False, "tasks": [task]}]))
        return self._timed([ANSIBLE_PLAYBOOK, "-i", "inventories/lab", playbook], f" changed={changed} ")

    def _timed(self, command: Sequence[str | Path], expected: str = "") -> Run:
        settings = {"NPUOPS_LAB": self._lab.name, "XDG_CACHE_HOME": str(self._scratch / "cache")}
        return timed(command, settings, expected)


def measure(bench: Bench, small: Model, large: Model, rounds: int) -> dict[str, list[Run]]:
    """The methods take turns, so that a change in the machine's load falls on all of them."""
    runs = defaultdict(list)
    runs["small"].append(bench.transfer("cold", small))
    for _ in range(rounds):
        for method in ("copy", "scp", "cold", "warm"):
            runs[method].append(bench.transfer(method, large))
    bench.play(DELIVER, small, changed=0)  # The cold runs have cleared its sums.
    for _ in range(RERUNS):
        runs["small rerun"].append(bench.play(DELIVER, small, changed=0))
        runs["large rerun"].append(bench.play(DELIVER, large, changed=0))
    return runs


def report(runs: Mapping[str, list[Run]], small_mib: int, large_mib: int) -> bool:
    """Prints the tables, and says whether every target is met."""
    seconds = {name: statistics.median(run.seconds for run in each) for name, each in runs.items()}
    peak = {name: max(run.largest_process_mib for run in each) for name, each in runs.items()}
    print(f"| {large_mib:,} MiB | Median (range) | Throughput | Against `scp` |\n| --- | --- | --- | --- |")
    for name, title in TITLES.items():
        times = sorted(run.seconds for run in runs[name])
        took = f"{seconds[name]:.1f} s ({times[0]:.1f} to {times[-1]:.1f})"
        print(f"| {title} | {took} | {large_mib / seconds[name]:.0f} MiB/s | {seconds['scp'] / seconds[name]:.2f} |")
    growth = {
        "A rerun that changes nothing": (seconds["small rerun"], seconds["large rerun"], "{:.2f} s"),
        "The controller's peak memory, cold": (peak["small"], peak["cold"], "{:.0f} MiB"),
    }
    print(f"\n| `deliver` | {small_mib:,} MiB | {large_mib:,} MiB | Ratio |\n| --- | --- | --- | --- |")
    for title, (less, more, unit) in growth.items():
        print(f"| {title} | {unit.format(less)} | {unit.format(more)} | {more / less:.2f} |")
    is_fast = seconds["scp"] / max(seconds["cold"], seconds["warm"]) >= LEAST_SHARE_OF_SCP
    return is_fast and all(more / less <= MOST_GROWTH for less, more, _ in growth.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=4096, help="the size to send; four times that must be free")
    parser.add_argument("--rounds", type=int, default=3, help="how often each method is timed")
    args = parser.parse_args()
    lab, load = Lab(FLEET), os.getloadavg()[0]
    try:
        host = lab.up(HOST, fresh=True)
        # Not in /tmp, which may be memory.
        with tempfile.TemporaryDirectory(dir=lab.ssh_config.parent) as scratch:
            small, large = Model(Path(scratch, "small"), args.mib // 10), Model(Path(scratch, "large"), args.mib)
            runs = measure(Bench(lab, host, Path(scratch)), small, large, args.rounds)
    except LabError as error:
        sys.exit(str(error))
    finally:
        lab.down()
    is_met = report(runs, small.mib, large.mib)
    print(f"\n{platform.machine()}, {os.cpu_count()} cores, {args.rounds} round(s), load {load:.1f} at the start.")
    if not is_met:
        sys.exit(f"A target was missed: {LEAST_SHARE_OF_SCP} of scp's throughput, or ratios of at most {MOST_GROWTH}.")


if __name__ == "__main__":
    main()
