PYTHON ?= python3.14
BIN := .venv/bin

.PHONY: setup demo test peers bench weights lock

setup: .venv/installed

# The lock is complete, and --no-deps keeps out opencv-python, which needs libGL.
.venv/installed: requirements/lock.txt setup.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || { echo "Python 3.14 is needed: make PYTHON=PATH"; exit 1; }
	@# A .venv of an older Python is replaced.
	$(BIN)/python -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --no-deps -r requirements/lock.txt
	$(BIN)/python -m pip install --no-deps --no-build-isolation -e .
	touch $@

demo: setup
	$(BIN)/tcsn-yolo demo $(if $(DATA),--data "$$DATA")

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

peers: .venv/peers/installed

# In a folder of their own, as Ultralytics brings a package named `tests`.
.venv/peers/installed: requirements/peers.txt .venv/installed
	$(BIN)/python -m pip install --no-deps --upgrade --target .venv/peers -r requirements/peers.txt
	touch $@

# DATA holds afm-v1, hpwren and figlib (docs/performance.md). ROWS="predict parts" runs only those.
bench: peers
	$(BIN)/python benchmarks/bench.py "$$DATA" $(if $(ROWS),--rows $(ROWS)) $(if $(ROUNDS),--rounds $(ROUNDS))

# Retrains the shipped models (docs/model_card.md). A run that was cut off continues.
weights: setup
	$(BIN)/python tools/ship_weights.py "$$DATA"
	$(BIN)/python tools/ship_weights.py "$$DATA" --model tcsn_n

# Needs uv. Keeps the locked versions wherever the requirements still allow them.
lock:
	uv pip compile -q --universal --python-version 3.14 --no-annotate --no-emit-package opencv-python \
		--custom-compile-command "make lock" requirements/runtime.txt requirements/dev.txt -o requirements/lock.txt
