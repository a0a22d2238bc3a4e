# Gazebo comes from conda-forge, into .gazebo/, together with a Python for its bindings and the ROS wheels.
CONDA ?= $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))
GAZEBO := $(CURDIR)/.gazebo
GAZEBO_PACKAGES := python=3.11 pip gz-sim9=9.5 gz-transport14-python gz-msgs11-python "sqlite>=3.50"
IN_GAZEBO := env -u _ROS_WHEELS_BOOTSTRAP_COMPLETE PYTHONUNBUFFERED=1 CONDA_PREFIX="$(GAZEBO)" PATH="$(GAZEBO)/bin:$$PATH" \
	bash -c 'for hook in "$$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$$hook"; done; exec "$$@"' --

.PHONY: gazebo gazebo-test

gazebo: .gazebo/.installed ## Teach, fit and drive in headless Gazebo; ends with figures and a picture in out/gazebo/
	$(IN_GAZEBO) python -m benchmarks.gazebo $(ARGS)

gazebo-test: .gazebo/.installed ## The tests that need Gazebo
	$(IN_GAZEBO) python -m pytest test/nodes/test_gazebo.py

.gazebo/bin/gz:
	@test -n "$(CONDA)" || { echo "Gazebo is installed with micromamba, mamba or conda, and none is on the PATH."; exit 1; }
	"$(CONDA)" create --yes --quiet --prefix "$(GAZEBO)" --override-channels --channel conda-forge $(GAZEBO_PACKAGES)

.gazebo/.installed: setup.py requirements.txt $(wildcard constraints.txt) | .gazebo/bin/gz
	$(IN_GAZEBO) python -m pip install --quiet $(addprefix --constraint ,$(wildcard constraints.txt)) --editable ".[ros,test]"
	touch $@
