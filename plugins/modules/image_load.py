#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: image_load
short_description: Load a container image from an archive
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Runs C(docker load) unless Docker has the image already, and checks that it then has.
  - The load goes on when the connection drops. An image that a cut load has left is checked before it is trusted.
options:
  archive:
    description: The output of C(docker save), on the host. It is deleted once Docker has the image.
    type: path
    required: true
  name:
    description: The name that the image is to have. It is added if the archive holds the image under another.
    type: str
    required: true
  saved_as:
    description: The image's name or ID in the archive.
    type: str
    required: true
  content:
    description: The SHA-256 of the image's layer IDs, joined by spaces.
    type: str
    required: true
"""

EXAMPLES = """
- name: Load the planned images
  npuops.provision.image_load:
    archive: "{{ item.dest }}"
    name: "{{ item.name }}"
    saved_as: "{{ item.saved_as }}"
    content: "{{ item.content }}"
  loop: "{{ ansible_facts.provision_plan.vllm.images }}"
"""

import os
from pathlib import Path

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import docker
from ..module_utils.command import check, tail
from ..module_utils.detached import Job
from ..module_utils.errors import ProvisionError
from ..module_utils.way_back.trial import protect_image


def converge(changes: Changes, archive: str, name: str, saved_as: str, content: str) -> None:
    job = Job("image-load", timeout=2 * 3600)
    job.join()
    # The archive outlasts the load, so an image beside it may come from a load that a power cut ended.
    is_doubtful = Path(archive).exists() and _has(saved_as, content) and not changes.check_mode
    if is_doubtful and not _is_whole(job, saved_as):
        changes.do(f"delete {saved_as}, which a cut load left damaged")
        fix = "Remove the containers that use this damaged image, and run again."
        check([*docker.CLI, "image", "rm", "--force", str(docker.image_id(saved_as))], fix=fix)
    if not _has(name, content) and changes.do(f"load {name} from {archive}"):
        protect_image(name)
        if not _has(saved_as, content):
            _load(job, archive, saved_as, content)
        check([*docker.CLI, "tag", saved_as, name])
    if Path(archive).exists() and changes.do(f"delete {archive}"):
        os.sync()  # Docker does not wait for its layers to reach the disk.
        Path(archive).unlink()


def _is_whole(job: Job, image: str) -> bool:
    """Saving an image checks each of its files against the layer's record."""
    return job.run(["/bin/sh", "-c", '"$@" >/dev/null', "-", *docker.CLI, "save", image]).ok


def _load(job: Job, archive: str, saved_as: str, content: str) -> None:
    result = job.run([*docker.CLI, "load", "--input", archive])
    if not result.ok or not _has(saved_as, content):
        raise ProvisionError(
            f"docker load did not produce {saved_as}:\n{tail(result.output)}\n",
            "Check the free space in Docker's data-root, or save the archive again.",
        )


def _has(reference: str, content: str) -> bool:
    return any(image["content"] == content for image in docker.images([reference]))


def main() -> None:
    text = {"type": "str", "required": True}
    run_module(converge, archive={"type": "path", "required": True}, name=text, saved_as=text, content=text)


if __name__ == "__main__":
    main()
