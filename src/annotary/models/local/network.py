"""Load a causal language model in the fastest precision that the hardware suits."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM

from annotary.errors import ModelError
from annotary.models.local import attention, quantise
from annotary.models.pretrained import best_device


class Network:
    def __init__(self, folder: Path, precision: str = "auto", device: str = "auto") -> None:
        self.device = torch.device(best_device() if device == "auto" else device)
        can_quantise = self.device.type == "cpu" and quantise.is_supported()
        if precision == "int8" and not can_quantise:
            raise ModelError("precision=int8 needs an x86 processor and device=cpu.")
        int8 = can_quantise and precision in {"auto", "int8"}
        dtype = self._native_dtype() if precision in {"auto", "int8"} else getattr(torch, precision)

        config = AutoConfig.from_pretrained(folder).get_text_config()
        kinds = set(getattr(config, "layer_types", None) or ())
        if others := sorted(kinds - {"full_attention", "sliding_attention"}):
            raise attention.unsupported(f"{others[0]} layers")
        self.context: int = getattr(config, "max_position_embeddings", 2048)
        model = AutoModelForCausalLM.from_pretrained(
            folder,
            dtype="auto" if int8 else dtype,
            use_safetensors=True,
            attn_implementation=attention.IMPLEMENTATION,
        )
        if not model.is_backend_compatible():
            raise attention.unsupported(f"the {config.model_type} architecture")
        self._model: torch.nn.Module = model.eval().requires_grad_(False)
        if int8:
            quantise.quantise(model, dtype)
            for parameter in model.parameters():  # Not buffers: rotary tables need float32.
                parameter.data = parameter.data.to(dtype)
        self._model.to(self.device)
        self._pool: attention.Pool = {}

    def _native_dtype(self) -> torch.dtype:
        if self.device.type == "cuda":
            fast = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            fast = self.device.type == "mps" or torch.cpu._is_avx512_bf16_supported()
        return torch.bfloat16 if fast else torch.float32

    @torch.inference_mode()
    def advance(self, tokens: Sequence[int], chunks: Sequence[attention.Chunk]) -> Tensor:
        """Compute the fresh tokens of all chunks; give each chunk's next-token probabilities."""
        positions = [position for chunk in chunks for position in chunk.positions]
        lasts = torch.tensor([chunk.fresh for chunk in chunks]).cumsum(0) - 1
        logits: Tensor = self._model(
            input_ids=torch.tensor([tokens], device=self.device),
            position_ids=torch.tensor([positions], device=self.device),
            logits_to_keep=lasts.to(self.device),
            use_cache=False,
            layout=attention.Pass(self._pool, chunks, self.device),
        ).logits[0]
        return logits.float().softmax(-1).cpu()
