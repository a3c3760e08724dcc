# SPDX-License-Identifier: GPL-3.0-or-later
"""The shape of what inspection learns about a host."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict

from .records import CardProcess, Container, Disc, DriverChange, Image, LlamaBuild, LlamaServer

if TYPE_CHECKING:
    from . import ascend_runtime
    from .apt import Offer
    from .cann import Cann
    from .gguf import Gguf
    from .hccn import Port
    from .inspection import (
        ascend_blas,
        cloudflared,
        edge_board,
        npu_exporter,
        om_models,
        own_services,
        rdk_llm,
        vllm_groups,
    )
    from .model_check import ModelReport


class System(TypedDict):
    id: str
    name: str
    release: str  # As a disc spells it: 24.03-LTS-SP3.
    arch: str
    memory: int
    memory_available: int
    virtual: bool
    dnf: bool
    apt: bool
    firewalld: bool
    ufw: bool
    apparmor: bool
    listening_ports: list[int]


class Board(TypedDict):
    """What only a board has. Each is None on a server."""

    soc: str | None
    id: str | None
    model: str | None  # The device tree's.
    driver: str | None  # The version of the Ascend driver that came with the image.


class Kernel(TypedDict):
    running: str
    next_boot: str | None
    installed: list[str]  # Those with an image in /boot.
    has_headers: bool
    compiler: str | None  # The package of the gcc that built it, where its configuration names one: gcc-12.
    signed_modules_only: bool


class PciFunction(TypedDict):
    address: str
    device: str
    subsystem_device: str


class Npu(TypedDict):
    pci: list[PciFunction]
    driver: str | None
    driver_is_rpm: bool
    firmware: str | None
    running_firmware: str | None  # From a card. Preflight reads it only when no firmware package is installed.
    built_for: list[str]  # The kernels that have the driver's modules.
    nodes: list[int]
    chips: list[dict[str, Any]]  # The devices of the npu_smi filter.
    health_codes: list[str]  # Read only for a lone chip that is not well.
    error: str | None
    reboot_reasons: list[str]
    installing: bool  # An earlier run's installer is still at work.
    cut: list[str]  # Of driver and firmware, those whose installer was killed or lost power.
    flaws: list[str]
    change: DriverChange | None
    processes: list[CardProcess]  # Those with a node open, but for this collection's own.


class Packages(TypedDict):
    missing: list[str]
    discs: dict[str, Disc]
    configured_disc: str | None
    mirrors_offer: list[str] | None  # None until they have been asked.
    apt_offer: Offer | None  # The same, where apt manages the system.


class Docker(TypedDict):
    daemon: str | None
    client: str | None
    version: str | None
    package: str | None  # The one that owns the daemon or the client.
    snap: bool
    other_containerd: str | None
    static_files_whole: bool
    unit: str | None
    unit_is_ours: bool
    unit_active: bool
    daemon_flags: list[str] | None  # None when no dockerd is running.
    config_error: str | None
    answers: bool
    restart_owed: bool
    storage_driver: str | None
    root: str
    roots_with_data: list[str]
    foreign_in_wanted_root: list[str]
    root_bytes: int | None  # Measured only when the root is about to move.
    compose: str | None
    selinux: bool
    ascend_runtime: ascend_runtime.Facts
    images: list[Image]
    containers: list[Container]


class Space(TypedDict):
    mount: str
    free: int


class Folder(TypedDict):
    model: ModelReport  # Its path has links resolved.
    links_into: list[str]


class Storage(TypedDict):
    data_dir: str
    space: dict[str, Space]
    stored: dict[str, int]  # Sizes of what earlier runs delivered, by path under data_dir.
    delivered: dict[str, ModelReport]  # The folders among those models, by name.
    downloaded: dict[str, object]  # What each finished download of a model was asked for, by its destination.
    superseded: list[str]  # The folders of models whose earlier copy something still has mounted.
    folders: dict[str, Folder]
    kinds: dict[str, str]  # file, folder, other or missing.


class GgufFile(TypedDict):
    path: str
    exists: bool
    readable: bool  # By any user.
    gguf: Gguf | None
    cause: str  # Why it could not be read.
    fix: str


class LlamaCpp(TypedDict):
    cpu: str
    builds: dict[str, LlamaBuild]
    current: str | None
    has_services: bool  # Or what is left of one.
    running: list[LlamaServer]
    ggufs: dict[str, GgufFile]  # By the path that was asked about, or the folder of a delivered model.


class InOrder(TypedDict):
    """The small steps that have nothing to do."""

    disc: str | None  # The one that is mounted, and a repository.
    kernel_held: bool
    kernel_free: bool
    model_cache: bool
    vllm_ports_closed: bool


class HostFacts(TypedDict):
    system: System
    board: Board
    kernel: Kernel
    npu: Npu
    packages: Packages
    cann: Cann
    docker: Docker
    llama_cpp: LlamaCpp
    storage: Storage
    in_order: InOrder
    # None unless asked for, and on a host that they do not concern.
    ascend_blas: ascend_blas.Facts | None
    cloudflared: cloudflared.Facts | None
    edge_board: edge_board.Facts | None
    hccn: list[Port] | None
    npu_exporter: npu_exporter.Facts | None
    om_models: om_models.Facts | None
    own_services: list[own_services.Service] | None
    rdk_llm: rdk_llm.Facts | None
    vllm_groups: vllm_groups.Facts | None
