"""Open the model that a spec such as `openai:NAME` names. Providers load only when used."""

from collections.abc import Mapping
from typing import Any

from annotary.errors import InputError
from annotary.models.protocol import Model

DEFAULT_MODEL = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"


def student_in(spec: str) -> str | None:
    """The folder, if the spec is `student:FOLDER`."""
    provider, _, folder = spec.partition(":")
    return folder if provider == "student" and folder else None


def open_model(spec: str, base_url: str | None, params: Mapping[str, Any]) -> Model:
    provider, _, name = spec.partition(":")
    if provider == "openai" and name:
        from annotary.models.openai import OpenAIModel
        from annotary.models.retries import Retrying

        return Retrying(OpenAIModel(name, base_url, params))
    if provider == "local" and name:
        from annotary.models.local.model import LocalModel

        if base_url:
            raise InputError("--base-url is for a model on a server. Add --model openai:NAME.")
        return LocalModel(name, params)
    raise InputError(
        f'"{spec}" does not name a provider and a model. Write local:NAME-OR-FOLDER, student:DIR, '
        "or openai:NAME for OpenAI and, with --base-url, for any server that is compatible."
    )
