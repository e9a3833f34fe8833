# Every target sets up .venv by itself, from the versions in constraints.txt.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt
# The default Linux build of torch brings gigabytes of CUDA, so ask for the CPU one without a GPU.
TORCH_SOURCE ?= $(shell nvidia-smi -L >/dev/null 2>&1 || echo --extra-index-url https://download.pytorch.org/whl/cpu)
BENCHMARKS := detect_speed detect_video detect_scaling commands review research_commands training segmentation scoring readers verifier stack_speed baselines
# The labelled recordings of the scoreboard, and the earlier sweep to show the change from.
DATA ?= ../shared/data
BASELINE ?= null

.PHONY: demo test scoreboard scoreboard-quick lint notebooks bench

demo: .venv/.runtime
	$(BIN)/dimtrack train experiment=demo
	$(BIN)/dimtrack compare --out data/demo/sweep --overwrite
	$(BIN)/dimtrack simulate data/demo/clip.tif --snr -12 --psf 1 --overwrite
	$(BIN)/dimtrack detect data/demo/clip.tif --out data/demo/result --overwrite
	@echo
	@echo "The sweep's curves:  data/demo/sweep, or $(BIN)/dimtrack ui"
	@echo "A target that shows only once it is stacked:  data/demo/result/report.html"

test: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

scoreboard scoreboard-quick: .venv/.runtime
	$(BIN)/dimtrack benchmark experiment=$(subst -,_,$@) "data.path='$(DATA)'" baseline=$(BASELINE) $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: .venv/.dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter execute notebooks/*.ipynb

bench: .venv/.bench
	for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-deps --retries 0 $(TORCH_SOURCE) torch
	$(INSTALL) -e .
	touch $@

# Tests compare scores with pyirstdmetrics. It works with NumPy 2 but requires numpy<2, hence --no-deps.
.venv/.dev: .venv/.runtime
	$(INSTALL) -e '.[dev]'
	$(INSTALL) --no-deps pyirstdmetrics
	touch $@

.venv/.bench: .venv/.dev
	$(INSTALL) -e '.[bench]'
	touch $@
