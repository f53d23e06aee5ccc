"""The encoder with its heads, and the folder that holds them."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer

from annotary.errors import ModelError
from annotary.models.pretrained import loading, locate
from annotary.student.card import FILE, Card
from annotary.student.encoder import Encoded, Encoder, Text
from annotary.student.heads import HEADS
from annotary.student.heads.head import Group, Head

_WEIGHTS = "model.safetensors"


class Network(nn.Module):
    def __init__(self, encoder: Encoder, card: Card) -> None:
        super().__init__()
        self.encoder, self.card = encoder, card
        self.by_topic = {x: HEADS[spec.kind](spec, encoder.width) for x, spec in card.heads.items()}
        self.heads = nn.ModuleList(self.by_topic.values())

    def head(self, group: Group) -> Head:
        return self.by_topic[group[0].topic]

    def encode(self, groups: Sequence[Group], known: dict[Text, Encoded]) -> list[list[Encoded]]:
        """Each text not yet in `known` is read once, however many questions are about it."""
        needed = [self.head(group).texts(group) for group in groups]
        if fresh := list({text: None for texts in needed for text in texts if text not in known}):
            known.update(zip(fresh, self.encoder(fresh), strict=True))
        return [[known[text] for text in texts] for texts in needed]

    def forward(self, groups: Sequence[Group]) -> list[Tensor]:
        return [self.head(x)(x, y) for x, y in zip(groups, self.encode(groups, {}), strict=True)]


def new_network(card: Card) -> Network:
    folder = locate(card.encoder)
    with loading(card.encoder):
        config = AutoConfig.from_pretrained(folder)
        tokenizer = AutoTokenizer.from_pretrained(folder)
        if config.is_encoder_decoder or tokenizer.sep_token is None:
            raise ModelError(f"{card.encoder} is no encoder. Choose one like BERT or RoBERTa.")
        # Dropout in attention rules out the fused kernel, and gains nothing here.
        config.attention_probs_dropout_prob = config.attention_dropout = 0.0
        model = AutoModel.from_pretrained(
            folder, config=config, use_safetensors=True, dtype=torch.float32
        )
        model.pooler = None
        return Network(Encoder(model, tokenizer), card)


def load_network(folder: Path, card: Card) -> Network:
    with loading(f"The student in {folder}"):
        model = AutoModel.from_config(AutoConfig.from_pretrained(folder))
        model.pooler = None
        network = Network(Encoder(model, AutoTokenizer.from_pretrained(folder)), card)
        load_model(network, folder / _WEIGHTS)
        return network.eval().requires_grad_(False)


def save_network(network: Network, folder: Path) -> None:
    """The folder appears whole or not at all. An earlier student gives way only at the end."""
    with TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch:
        (new := Path(scratch, "new")).mkdir()
        network.encoder.network.config.save_pretrained(new)
        network.encoder.tokenizer.save_pretrained(new)
        (new / FILE).write_text(network.card.model_dump_json(indent=1) + "\n", "utf-8")
        save_model(network, str(new / _WEIGHTS))
        shutil.copymode(new / FILE, new / _WEIGHTS)
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        new.rename(folder)
