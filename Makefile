PYTHON ?= python3
VENV ?= .venv
DISTRO ?= jazzy
BIN := $(VENV)/bin

.PHONY: help setup demo test lint install-test bench driving

help: ## List these targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 14

setup: $(VENV)/.installed ## Make .venv, with pinned versions and the ROS wheels

demo: setup ## Teach, fit and drive through the real ROS 2 nodes, in simulation
	$(BIN)/dmpl demo --ros

test: setup ## Run the tests
	$(BIN)/python -m pytest -n 4 --dist loadfile $(ARGS)

lint: setup ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install-test: .venv-$(DISTRO)/.installed ## Follow docs/install.md with DISTRO's package versions, then fit, report and drive
	.ci/try-install .venv-$(DISTRO)

bench: .venv-bench/.installed ## Time every job beside its peers; installs them into .venv-bench
	.venv-bench/bin/python -m benchmarks.speed $(ARGS)

driving: .venv-bench/.installed ## Measure driving in closed loop, on seeds that were not tuned on
	for each in routes repeats localisation obstacles errands people lidar goals lane_driving; do .venv-bench/bin/python -m benchmarks.$$each || missed=1; done; exit $${missed:-0}

$(VENV)/.installed: setup.py requirements.txt constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[ros,test,dev]"
	touch $@

.venv-bench/.installed: setup.py requirements.txt constraints.txt benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet --constraint constraints.txt --requirement benchmarks/requirements.txt --editable ".[ros]"
	touch $@

.venv-$(DISTRO)/.installed: $(shell git ls-files 2>/dev/null)
	CONDA="$(CONDA)" .ci/install $(DISTRO) $(@D)
	touch $@

include gazebo.mk
