"""Real llama-server and real Ollama on loopback, with a GGUF file made from SmolLM2's weights.

Needs `pip install gguf`, and llama.cpp and ollama from conda-forge. Give the programs to test.
Install each in an environment of its own: Ollama crashes beside the other's libraries.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gguf
import httpx2
from safetensors.torch import load_file
from tenacity import retry, stop_after_delay, wait_fixed

from annotary import Annotator, Entities, Recipe, estimate, evaluate, read
from annotary.models.pretrained import locate
from benchmarks.corpora import CONLL_DEV, CONLL_TRAIN, SMALL_MODEL, sample

SENTENCES = 8
CONTEXT = 2048
REPLY = 150  # A small model may repeat itself without end.


def write_gguf(folder: Path, target: Path) -> None:
    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_text("utf-8"))
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType.NORMAL, gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([kinds[index in special] for index in range(len(vocabulary))])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    q8 = gguf.GGMLQuantizationType.Q8_0
    for name, tensor in load_file(folder / "model.safetensors").items():
        weights = tensor.float().numpy()
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary halves.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        name = names.get_name(name, try_suffixes=(".weight",))
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quantize(weights, q8), raw_dtype=q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@retry(stop=stop_after_delay(60), wait=wait_fixed(0.5), reraise=True)
def wait_for(address: str) -> None:
    httpx2.get(address).raise_for_status()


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


@contextmanager
def serving(command: list[object], ready: str, environment: dict[str, str]) -> Iterator[None]:
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), env=environment, **quiet) as server:
        try:
            wait_for(ready)
            yield
        finally:
            server.terminate()


def main(program: Path, folder: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, model = f"http://127.0.0.1:{port}", folder / "model.gguf"
    write_gguf(locate(SMALL_MODEL.partition(":")[2]), model)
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
