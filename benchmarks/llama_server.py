"""`openai:` against a real llama-server on loopback, with a GGUF file made from SmolLM2's weights.

Needs `pip install gguf`, and llama.cpp from conda-forge. Give the path of `llama-server`.
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gguf
import httpx2
from safetensors.torch import load_file
from tenacity import retry, stop_after_delay, wait_fixed

from annotary import Annotator, Entities, Recipe, evaluate, read
from annotary.models.pretrained import locate
from benchmarks.corpora import CONLL_DEV, CONLL_TRAIN, SMALL_MODEL, sample

SENTENCES = 12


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
    httpx2.get(f"{address}/health").raise_for_status()


def measure(address: str) -> None:
    gold, train = sample(CONLL_DEV, SENTENCES), list(read(CONLL_TRAIN))
    for style in "json", "lines":
        with Annotator(
            Entities(),
            "openai:smollm2",
            base_url=f"{address}/v1",
            examples=train,
            recipe=Recipe(style=style, shots=4),
            params={"max_tokens": 200},  # A small model may repeat itself without end.
            cache=False,
            concurrency=2,
        ) as annotator:
            began = time.perf_counter()
            report = evaluate(annotator, gold)
        seconds = (time.perf_counter() - began) / SENTENCES
        print(f"{style}: F1 {report.score:.1f}, {report.failed} failed, {seconds:.1f} s each")


def main(program: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        write_gguf(locate(SMALL_MODEL.partition(":")[2]), model := Path(folder, "model.gguf"))
        command = [program, "-m", model, "--host", "127.0.0.1", "--port", str(port), "-c", "8192"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                wait_for(address := f"http://127.0.0.1:{port}")
                measure(address)
            finally:
                server.terminate()


if __name__ == "__main__":
    main(sys.argv[1])
