"""Find a pretrained model's files, and the device to run it on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

from annotary.errors import ModelError

log = logging.getLogger(__name__)

# Weights are safetensors only: the other formats can run code when loaded.
_FILES = ["*.json", "*.jinja", "*.model", "*.txt", "model*.safetensors"]


def require_local_extra(user: str) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ModelError(
            f'{user} needs torch and transformers. Install them with: pip install "annotary[local]"'
        )


def locate(name: str) -> Path:
    """The folder of a model given by folder or by Hugging Face name, downloaded once."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        stored = try_to_load_from_cache(name, "model.safetensors")
        if isinstance(stored, str) and Path(stored).with_name("tokenizer.json").exists():
            return Path(stored).parent
        log.info("Fetching %s from Hugging Face.", name)
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # The hub's client raises its HTTP library's errors as well.
        raise ModelError(
            f'"{name}" is not a folder, and could not be downloaded from Hugging Face '
            f"({_gist(error)}). Check the name and the connection, set HF_TOKEN for a gated "
            "model, or give the folder that holds its files."
        ) from error


def fingerprint(folder: Path) -> str:
    """A digest that changes when a model's files do."""
    files = sorted(path for pattern in _FILES for path in folder.glob(pattern))
    facts = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return sha256(repr(facts).encode()).hexdigest()


def best_device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Load quietly, and turn whatever goes wrong into one message."""
    from transformers.utils import logging as transformers_logging

    bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.disable_progress_bar()
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # Each file format and architecture has its own errors.
        raise ModelError(
            f"{name} could not be loaded ({_gist(error)}). It must be a complete transformers "
            "model with safetensors weights, and fit in memory."
        ) from error
    finally:
        if bars:
            transformers_logging.enable_progress_bar()


def _gist(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")
