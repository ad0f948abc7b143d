PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check bench

demo: .venv/kernels
	$(BIN)/tradewind demo

test: check .venv/kernels
	$(BIN)/pytest

check: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run it on an idle machine. LOG names a folder with a real events file to use beside simulated ones.
bench: .venv/kernels .venv/peers
	$(BIN)/python -m benchmarks.engine --rtrec .venv/rtrec/bin/python $(LOG)
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.quality $(LOG)
	$(BIN)/python -m benchmarks.intake
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.soak
	$(BIN)/python -m benchmarks.market
	$(BIN)/python -m benchmarks.kafka

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[demo,test]'
	touch $@

# numba notices a change to a kernel's own file, but not to a file that the kernel calls into.
.venv/kernels: .venv/installed $(shell grep -rlE 'graph\.kernel|numba' tradewind --include='*.py')
	find tradewind -name '*.nb[ic]' -delete
	touch $@

# rtrec needs an older scikit-learn than Tradewind does, so it gets an environment of its own.
.venv/peers: .venv/installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[bench]'
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/rtrec
	$(BIN)/uv pip install --quiet --python .venv/rtrec/bin/python rtrec==0.2.7 'scikit-learn<1.7'
	touch $@
