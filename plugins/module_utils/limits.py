# SPDX-License-Identifier: GPL-3.0-or-later
"""How much of any input is read. docs/limits.md states the same figures."""

from __future__ import annotations

MAX_TEXT_BYTES = 64 * 2**20  # A manifest takes about 250 bytes for a file.
MAX_DEPTH = 64
MAX_JSON_VALUES = 10_000_000  # The largest tokenizers have about two million.
MAX_YAML_BYTES = 2**20
MAX_EXPANDED_VALUES = 1_000_000
MAX_SECRET_BYTES = 2**16  # A token has about 200.
MAX_NAME_LENGTH = 255  # What file systems allow.

MAX_OUTPUT_BYTES = 64 * 2**20  # `docker inspect` prints about 10 KiB for a container.
MAX_LOG_BYTES = 16 * 2**20
MAX_REPLY_BYTES = 2**20
MAX_DOCUMENT_BYTES = 4 * 2**20  # An image's configuration with a long history has some tens of KiB.

MAX_NPU_SMI_LENGTH = 1_000_000  # Sixteen busy chips print about 20,000 characters.
MAX_NPU_SMI_ROWS = 10_000
MAX_NPU_SMI_ROW_LENGTH = 2_000

MAX_MODEL_JSON_BYTES = 100_000_000  # The safetensors library's own limit on a header.
MAX_SHARDS = 10_000
MAX_GGUF_KEYS = 2**13
MAX_GGUF_TENSORS = 2**17
MAX_GGUF_STRINGS = 2**22
MAX_GGUF_KEY_BYTES = 2**10
MAX_GGUF_NAME_BYTES = 2**8
MAX_GGUF_VALUE_BYTES = 2**30

MAX_ENTRIES = 500_000
MAX_UNPACKED_BYTES = 2**40
MAX_ENTRY_BYTES = 2**30  # Of one that is held in memory.
MAX_HEADER_BYTES = 2**20  # The longest, makeself's, has about 20 KiB.
MAX_IMAGE_MEMBERS = 20_000
MAX_IMAGES = 1_000
MAX_DOCKER_BYTES = 4 * 2**30  # Docker unpacks to about 200 MiB.
MAX_DIRECTORY_BYTES = 64 * 2**20  # A disc's 30,000 packages take about 6 MiB.
MAX_RPM_TAGS = 65_535  # rpm's own limit.
MAX_DEB_MEMBERS = 64
