"""Installs the working tree as an operator would, and runs it with nothing else of the clone's."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml
from playing import FLEET, ROOT, Run

from lab import Lab


@dataclass
class Controller:
    """An empty home folder, with a working folder in it, and so Ansible's default settings."""

    programs: Path
    home: Path

    def __post_init__(self):
        self.work = self.home / "work"
        self.work.mkdir()
        self.collection = self.home / ".ansible/collections/ansible_collections/npuops/provision"

    def attempt(self, *command):
        path = os.pathsep.join([str(self.programs), os.environ["PATH"]])
        done = subprocess.run(
            command,
            cwd=self.work,
            env={"PATH": path, "HOME": str(self.home), "LC_ALL": "C.UTF-8", "ANSIBLE_NOCOLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        return Run(done.returncode, done.stdout)

    def succeed(self, *command):
        run = self.attempt(*command)
        assert run.status == 0, run.output[-6000:]
        return run

    def commit_working_tree(self):
        """Into a new repository, so that neither the clone's history nor what it has committed plays a part."""
        repository = self.home / "provision.git"
        self.succeed("git", "init", "--bare", repository)
        git = ("git", "-C", ROOT, f"--git-dir={repository}", "--work-tree=.")
        self.succeed(*git, "add", "--all")
        self.succeed(*git, "-c", "user.name=lab", "-c", "user.email=lab@example.invalid", "commit", "--message=Lab")
        return repository

    def write_inventory(self, machine, files, **variables):
        """The downloads are where provision_files looks by default."""
        (self.work / "files").symlink_to(files)
        login = shlex.join(["-F", str(Lab(FLEET).ssh_config), "-o", f"HostKeyAlias={machine.name}"])
        host = {"ansible_host": machine.address, "ansible_user": "root", "ansible_ssh_common_args": login, **variables}
        (self.work / "hosts.yml").write_text(yaml.safe_dump({"all": {"hosts": {machine.name: host}}}))

    def play(self, playbook, *flags):
        """It must succeed, use nothing that is deprecated, and write nothing into the installed collection."""
        before = self.installed()
        run = self.succeed("ansible-playbook", f"npuops.provision.{playbook}", "-i", "hosts.yml", *flags)
        assert re.findall(r".*DEPRECATION WARNING.*", run.output) == []
        assert self.installed() == before
        return run

    def installed(self):
        """Each file, link and folder of the collection, less what Python compiles."""
        paths = (path.relative_to(self.collection) for path in self.collection.rglob("*"))
        return {str(path) for path in paths if "__pycache__" not in path.parts}
