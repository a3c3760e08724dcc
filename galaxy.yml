---
namespace: npuops
name: provision
version: 0.1.0
readme: README.md
authors:
  - The npuops.provision contributors
description: Takes a bare, often air-gapped NPU machine to a verified LLM endpoint.
license:
  - GPL-3.0-or-later
tags: [ascend, npu, vllm, linux, infrastructure]
dependencies: {}
build_ignore:
  - .*
  - benchmarks
  - collections
  # Without the folder, no bundle is made inside an installed collection, where the next install would delete it.
  - files
  # All inventories but the example, since an operator's hold secrets. These patterns have no way to say "except".
  - inventories/[!e]*
  - inventories/e[!x]*
  - inventories/ex[!a]*
  - inventories/exa[!m]*
  - inventories/exam[!p]*
  - inventories/examp[!l]*
  - inventories/exampl[!e]*
  - inventories/example[!/]*
  - inventories/e
  - inventories/ex
  - inventories/exa
  - inventories/exam
  - inventories/examp
  - inventories/exampl
  - lab
  - molecule
  - reports
  - tests
  - tools
  - Makefile
  - pyproject.toml
  - requirements-dev.*
