# `make help` lists the targets.
PYTHON ?= python3
BIN := .venv/bin
TOOLS := .venv/.installed
export PATH := $(CURDIR)/$(BIN):$(PATH)

# Each scenario has a fleet of its own, and spends part of its time waiting. The longest start first.
LANES ?= 3
IN_LANES := --no-print-directory --jobs=$(LANES) --output-sync=target
LONGEST := default cann cluster upgrade boards doctor packaging
# It compiles the real llama.cpp. With it, two cores need more than the 45 minutes that CI has.
EXTENDED := fleet
ALL_SCENARIOS := $(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml))
CORE := $(LONGEST) $(filter-out $(LONGEST) $(EXTENDED),$(ALL_SCENARIOS))

.PHONY: help demo test test-extended check lint unit browser prometheus screenshot scenarios interruptions docs bench bench-delivery bench-planning lab lab-files lab-down

help:
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile | expand -t 16

demo: $(TOOLS) ## Provision the lab's a800, and print the summary with a completion
	$(BIN)/python -m lab up a800
	$(BIN)/ansible-playbook site.yml -i inventories/lab --limit a800

test: $(TOOLS) ## What CI runs: lint, types, unit tests, and every scenario but fleet
	$(MAKE) $(IN_LANES) lab-files lint unit browser prometheus $(CORE:%=scenario-%)

test-extended: $(EXTENDED:%=scenario-%) ## The scenario fleet, with the real llama.cpp. Run it before a release

check: lint unit ## The quick part, which needs no Docker

lint: $(TOOLS)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/ansible-lint --offline

unit: $(TOOLS)
	$(BIN)/pytest

browser: $(TOOLS) ## Open doctor's page in Firefox, which micromamba installs
	$(BIN)/pytest tests/browser

prometheus: $(TOOLS) ## Check the documented scrape configuration with the real promtool
	$(BIN)/pytest tests/prometheus

scenarios: $(TOOLS)
	$(MAKE) $(IN_LANES) $(EXTENDED:%=scenario-%) $(CORE:%=scenario-%)

scenario-%: lab-files
	$(BIN)/molecule test --scenario-name $* --no-command-borders

interruptions: $(TOOLS) ## Kill the controller, and cut the power, at each of four steps
	NPUOPS_LAB=test-matrix $(BIN)/pytest molecule/interruptions/matrix

lab-files: $(TOOLS)
	$(BIN)/python -m lab build

docs: $(TOOLS) ## Write docs/roles.md from the roles' argument specs
	$(BIN)/python -m tools.role_reference > docs/roles.md

screenshot: $(TOOLS) ## Make the README's picture from a run of doctor.yml in the lab
	$(BIN)/python -m tools.screenshot docs/images/doctor.png

bench: $(TOOLS) ## Time first runs and reruns on 1 and 10 hosts beside a plain play, for docs/speed.md
	$(BIN)/python -m benchmarks.runs

bench-delivery: $(TOOLS) ## Time the delivery of 4 GiB beside scp, for docs/delivery.md
	$(BIN)/python -m benchmarks.delivery

bench-planning: $(TOOLS) ## Time the planning of addresses and ranks for 64 to 1024 hosts, for docs/multi-node.md
	PYTHONPATH=collections $(BIN)/python -m benchmarks.planning

lab: $(TOOLS) ## Build what is missing, and start the lab's hosts
	$(BIN)/python -m lab up

lab-down: $(TOOLS) ## Remove the lab's hosts
	$(BIN)/python -m lab down

$(TOOLS): requirements-dev.txt
	@$(PYTHON) -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || \
		{ echo "Python 3.11 or later is needed, with its venv module. Install it, or name it: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	@touch $@
