# Every target installs what it needs. Tools are cached outside the checkout.
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/$(if $(filter Darwin,$(shell uname)),Library/Caches,.cache))/enclave-sdk
OWN_UV := $(CACHE)/uv/bin/uv
UV := $(shell uv --version >/dev/null 2>&1 && command -v uv || echo "$(OWN_UV)")
RUN := "$(UV)" run
WITH_TOOLS := tools="$$($(RUN) python -m tools)" && PATH="$$tools:$$PATH$(if $(filter $(OWN_UV),$(UV)),:$(CACHE)/uv/bin)"
DEVNET := examples/devnet.py --cluster examples/clusters/two_nodes.yaml

.PHONY: demo test lint e2e bench tools uv

demo: uv
	@$(RUN) enclave plan $(DEVNET)
	@$(WITH_TOOLS) $(RUN) enclave rehearse $(DEVNET)

test: uv
	@$(WITH_TOOLS) $(RUN) pytest $(ARGS)

lint: uv
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

e2e: uv
	@$(WITH_TOOLS) $(RUN) python -m lab -- pytest -m lab $(or $(ARGS),tests/lab)

bench: uv
	@$(WITH_TOOLS) $(RUN) python -m benchmarks $(ARGS)

tools: uv
	@$(RUN) python -m tools

uv:
	@test -x "$(UV)" || { echo "Installing uv into $(CACHE)/uv" && \
		python3 -m venv "$(CACHE)/uv" && "$(CACHE)/uv/bin/pip" install --quiet --disable-pip-version-check uv; } >&2
