ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
# `make setup TORCH=cu126` installs that build of torch, whatever the cards are.
TORCH :=
INSTALL := $(BIN)/uv pip install --quiet --python .venv --constraint constraints.txt
INSTALLED := .venv/.installed
PROTOS = $(shell cd proto && find voxtune -name '*.proto' | sort)
OPENAPI := services/gateway/voxtune_gateway/openapi.json
# Stubs refuse a runtime older than their generator, so this matches the oldest grpcio and protobuf that we support.
PROTOC := $(BIN)/uv tool run --quiet --python $(BIN)/python --from grpcio-tools==1.76.0 python -m grpc_tools.protoc
generate = $(PROTOC) -Iproto --python_out=$(1) --pyi_out=$(1) --grpc_python_out=$(1) $(PROTOS)
# The tests' networks are so small that two processes of one thread beat one of two. They start hundreds of
# processes, each of which would compile its sources again where bytecode is turned off.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q --dist=loadgroup

.PHONY: setup demo studio test test-slow lint protos baseline constraints always

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt $(if $(TORCH),always)
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Voxtune needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet --constraint constraints.txt uv; }
	$(INSTALL) nvidia-ml-py psutil
	PYTHONPATH=common UV_CONSTRAINT=constraints.txt $(BIN)/python -m voxtune_common.hardware.install_torch $(TORCH)
	$(INSTALL) --compile-bytecode --editable '.[all]' --group dev
	$(INSTALL) --no-deps resemblyzer==0.1.4
	touch $@

demo: setup
	$(BIN)/voxtune train funasr examples/pharmacy/train --eval examples/pharmacy/test --base whisper-tiny --out demo-model

studio: setup
	$(BIN)/voxtune studio

test: setup
	$(PYTEST) -m 'not slow' --numprocesses=2

# A third process uses the time in which the others wait for leases, timeouts and disks.
test-slow: setup
	$(PYTEST) -m slow --numprocesses=3 --no-loadscope-reorder --durations=10

# Only for the checks: the Studio itself needs no Node.
node_modules: package.json
	npm install --silent --no-audit --no-fund --no-package-lock --ignore-scripts
	touch $@

lint: setup node_modules
	npx biome check --error-on-warnings
	npx tsc
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint proto
	$(BIN)/buf breaking proto --against proto/baseline.binpb
	$(BIN)/buf format --diff --exit-code proto
	@fresh=$$(mktemp -d) && $(call generate,$$fresh) && \
		for folder in voxtune/v1 voxtune/internal/v1; do \
			diff -r -x __init__.py -x __pycache__ $$fresh/$$folder client/$$folder || \
				{ echo 'The stubs are out of date. Run: make protos'; exit 1; }; \
		done && rm -r $$fresh
	@$(BIN)/python -m tools.settings_page | diff docs/settings.md - || { echo 'Run: make protos'; exit 1; }
	@$(BIN)/python -m tools.openapi | diff -q $(OPENAPI) - || { echo 'Run: make protos'; exit 1; }
	@$(BIN)/python -m tools.deploy_files --check
	$(BIN)/python -m tools.licences

protos:
	$(BIN)/buf format --write proto
	@$(call generate,client)
	$(BIN)/python -m tools.settings_page > docs/settings.md
	$(BIN)/python -m tools.openapi > $(OPENAPI)
	$(BIN)/python -m tools.deploy_files

# Run at each release. The internal protos count too: they are stored, and two releases meet in a rolling upgrade.
baseline:
	$(BIN)/buf build proto --exclude-source-info --output proto/baseline.binpb

# Keeps the pinned versions where it can. Delete constraints.txt first to move to the newest.
constraints:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra all --group dev --output-file constraints.txt pyproject.toml
	@# Every CUDA build of torch needs these two at its own release, so they get a ceiling and not a pin.
	sed -E -i.bak 's/^(cuda-(bindings|toolkit))==/\1<=/' constraints.txt && rm constraints.txt.bak
