"""Attention over one pool of keys and values that all sequences share.

A sequence is a list of *slots* in the pool, so two sequences with a common prefix hold it once.
The tokens of many sequences pass through the network as one unpadded row.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

from annotary.errors import ModelError

IMPLEMENTATION = "annotary_pooled"

Pool = dict[nn.Module, Tensor]
"""For each attention layer, a tensor of keys and values: 2 x heads x slots x width."""

_UNSEEN = 1 << 30
_ROWS_A_COPY = 16  # Copying a slot costs about as much as this many queries attending to it.
_ROWS_A_STEP = 128  # A mask saves no work, so early rows are not given the slots of later ones.


@dataclass(frozen=True)
class Chunk:
    """A sequence's slots, of which the last `fresh` are computed in this pass."""

    slots: list[int]
    fresh: int

    @property
    def positions(self) -> range:
        return range(len(self.slots) - self.fresh, len(self.slots))

    def in_steps(self, size: int) -> Iterator["Chunk"]:
        for start in self.positions[::size]:
            yield Chunk(slots := self.slots[: start + size], len(slots) - start)


@dataclass
class _Block:
    """Consecutive query rows and the slots that they may look at."""

    slots: Tensor | slice
    distance: Tensor
    """From each query back to each slot; negative where the slot is not in its past."""
    _masks: dict[int | None, Tensor] = field(default_factory=dict)

    def mask(self, window: int | None, like: Tensor) -> Tensor:
        if window not in self._masks:
            hidden = (self.distance < 0) | (self.distance >= (window or _UNSEEN))
            mask = torch.zeros(hidden.shape, dtype=like.dtype).masked_fill_(hidden, -torch.inf)
            self._masks[window] = mask.to(like.device)
        return self._masks[window]


class Pass:
    """The layout of one forward pass.

    A chunk attends alone, to a copy of its own slots, where that saves more than it costs. The rest
    attend together to the whole pool under a mask, which reads a shared prefix only once.
    """

    def __init__(self, pool: Pool, chunks: Sequence[Chunk], device: torch.device) -> None:
        self.pool = pool
        self.size = 1 + max(max(chunk.slots) for chunk in chunks)
        written = [slot for chunk in chunks for slot in chunk.slots[-chunk.fresh :]]
        self.written = torch.tensor(written, device=device)
        self.blocks: list[_Block] = []
        together: list[Tensor] = []
        step = _ROWS_A_STEP if device.type == "cpu" else len(written)
        for chunk in (part for whole in chunks for part in whole.in_steps(step)):
            slots, order = torch.tensor(chunk.slots), torch.arange(len(chunk.slots))
            here = order[-chunk.fresh :, None]
            if chunk.fresh * (self.size - len(slots)) > _ROWS_A_COPY * len(slots):
                self._gather(together)
                self.blocks.append(_Block(slots.to(device), here - order))
            else:
                together.append(
                    here - torch.full((self.size,), _UNSEEN).index_put_((slots,), order)
                )
        self._gather(together)

    def _gather(self, distances: list[Tensor]) -> None:
        if distances:
            self.blocks.append(_Block(slice(self.size), torch.cat(distances)))
            distances.clear()

    def store(self, layer: nn.Module, key: Tensor, value: Tensor) -> Tensor:
        fresh = torch.cat([key, value])
        memory = self.pool.get(layer, fresh[:, :, :0])
        if (lacking := self.size - memory.shape[2]) > 0:
            memory = self.pool[layer] = pad(memory, (0, 0, 0, lacking + 512))
        return memory.index_copy_(2, self.written, fresh)


def _attend(
    layer: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    layout: Pass,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **extras: Any,
) -> tuple[Tensor, None]:
    if extras.get("softcap") is not None or extras.get("s_aux") is not None:
        raise unsupported("capped attention or attention sinks")
    memory = layout.store(layer, key, value)
    outputs = []
    queries = query.split([len(block.distance) for block in layout.blocks], dim=2)
    for block, rows in zip(layout.blocks, queries, strict=True):
        slots = block.slots
        seen = memory[:, :, slots] if isinstance(slots, slice) else memory.index_select(2, slots)
        mask = block.mask(sliding_window, query)
        outputs.append(_weigh(rows, seen, mask, scaling or query.shape[-1] ** -0.5).transpose(1, 2))
    return torch.cat(outputs, dim=1), None


def _weigh(query: Tensor, seen: Tensor, mask: Tensor, scale: float) -> Tensor:
    if not (query.is_cpu and query.dtype == torch.bfloat16):
        return scaled_dot_product_attention(
            query, seen[:1], seen[1:], attn_mask=mask, scale=scale, enable_gqa=True
        )
    # Plain products use a processor's bfloat16 instructions, which the fused kernel may not.
    groups = (query * scale).reshape(seen.shape[1], -1, query.shape[-1])
    weighed = [
        (rows @ keys.T).view(-1, *mask.shape).add_(mask).softmax(-1).flatten(0, 1) @ values
        for rows, keys, values in zip(groups, *seen, strict=True)
    ]
    return torch.stack(weighed).view(query.shape)


def unsupported(feature: str) -> ModelError:
    return ModelError(
        f"The local engine cannot run a model with {feature}. Serve it with llama-server or "
        "vLLM, and use --model openai:NAME --base-url URL."
    )


AttentionInterface.register(IMPLEMENTATION, _attend)
