"""Real llama-server and real Ollama on loopback, with a GGUF file made from SmolLM2's weights.

Needs llama.cpp and ollama from conda-forge. Give the programs to test.
Install each in an environment of its own: Ollama crashes beside the other's libraries.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from annotary import Annotator, Entities, Recipe, estimate, evaluate, read
from benchmarks.corpora import CONLL_DEV, CONLL_TRAIN, SMALL_MODEL, sample
from benchmarks.llama import free_port, serving, write_gguf

SENTENCES = 8
CONTEXT = 2048
REPLY = 150  # A small model may repeat itself without end.


def measure(name: str, model: str, url: str, params: dict[str, int]) -> None:
    gold, train = sample(CONLL_DEV, SENTENCES), list(read(CONLL_TRAIN))
    settings = {"base_url": url, "params": params, "cache": False, "concurrency": 1}
    for style in "json", "lines":
        own = settings | {"examples": train, "recipe": Recipe(style=style, shots=4)}
        guess = estimate(Entities(), map(Entities().blank, gold), model, **own)
        with Annotator(Entities(), model, **own) as annotator:
            report = evaluate(annotator, gold)
        usage, scores = annotator.usage, report.scores.get("calibration", {}).get("annotations", 0)
        print(
            f"{name}, {style}: F1 {report.score:.1f}, {report.failed} failed, {scores} scores; "
            f"estimated {guess.input_tokens / guess.calls:.0f} tokens a request, "
            f"counted {usage.input_tokens / usage.requests:.0f}",
            flush=True,
        )
    long = Recipe(shots=0, wording="Read every word with care. " * (CONTEXT // 3))
    with Annotator(Entities(["place"]), model, recipe=long, **settings) as annotator:
        print(f"{name}, a prompt of twice the context:", annotator("Oslo").errors, flush=True)


def main(program: Path, folder: Path) -> None:
    port = free_port()
    url, model = f"http://127.0.0.1:{port}", folder / "model.gguf"
    write_gguf(SMALL_MODEL, model)
    own = {"OLLAMA_HOST": url, "OLLAMA_MODELS": str(folder), "HOME": str(folder)}
    environment = os.environ | own | {"OLLAMA_CONTEXT_LENGTH": str(CONTEXT), "OLLAMA_NO_CLOUD": "1"}
    flags = ["-m", model, "--host", "127.0.0.1", "--port", port, "-c", CONTEXT, "-np", 1]
    if program.name == "llama-server":
        with serving([program, *flags], f"{url}/health", environment):
            measure("llama-server", "openai:smollm2", f"{url}/v1", {"max_tokens": REPLY})
        return
    with serving([program, "serve"], url, environment):
        (folder / "Modelfile").write_text(f"FROM {model}\n")
        create = [program, "create", "smollm2", "-f", folder / "Modelfile"]
        subprocess.run(create, env=environment, check=True, capture_output=True)
        measure("Ollama", "ollama:smollm2", url, {"num_predict": REPLY, "num_ctx": CONTEXT})
        measure("Ollama's /v1", "openai:smollm2", f"{url}/v1", {"max_tokens": REPLY})


if __name__ == "__main__":
    for path in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(path), Path(scratch))
