PYTHON ?= python3
BIN := .venv/bin
DEMO_MODEL ?= local:HuggingFaceTB/SmolLM2-360M-Instruct

.PHONY: demo test lint

demo: .venv/ready
	FORCE_COLOR=1 $(BIN)/annotary run entities examples/article.txt \
		--labels person,organization,place --model $(DEMO_MODEL) --to terminal

test: .venv/ready
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[local,anthropic,documents,xlsx,spacy,ray,dev]'
	touch $@
