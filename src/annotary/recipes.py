"""A recipe says how a model is asked: the style, the demonstrations and the size of a passage."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from annotary.errors import InputError

STYLES = ("json", "lines")
RETRIEVERS = ("lexical", "embeddings", "random", "student")
MIN_WINDOW = 16


@dataclass(frozen=True, slots=True, kw_only=True)
class Recipe:
    """What is left as None is chosen to suit the model."""

    style: str | None = None
    retriever: str | None = None
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The model of the `embeddings` retriever."""
    shots: int | None = None
    """The most demonstrations in a prompt."""
    retrieved: int | None = None
    """How many of them are retrieved for each passage. The rest are the same in every prompt."""
    window: int | None = None
    """The most text in one request, in UTF-8 bytes."""
    by_sentence: bool | None = None
    """One sentence to a request, instead of as many as fit the window."""
    cues: bool = True
    """Whether word counts from the examples are weighed with a local model's own odds."""
    escalate: float | None = None
    """Makes it a cascade: the student answers, and at most this share also goes to the model."""

    def __post_init__(self) -> None:
        for name, choices in ("style", (None, *STYLES)), ("retriever", (None, *RETRIEVERS)):
            if (value := getattr(self, name)) not in choices:
                known = ", ".join(filter(None, choices))
                raise InputError(f'There is no {name} "{value}". Choose one of: {known}.')
        for name, least in ("shots", 0), ("retrieved", 0), ("window", MIN_WINDOW):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and value >= least):
                raise InputError(f"{name} must be a whole number, {least} or more.")
        if self.escalate is not None and not 0 <= self.escalate <= 1:
            raise InputError("escalate must be a share between 0 and 1, such as 0.3.")


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """A recipe with nothing left open. Every annotated document records it."""

    name: str = "default"
    version: int = 1
    """Rises when the wording of the prompts or the bundled lessons change."""
    style: str
    retriever: str
    encoder: str
    shots: int
    retrieved: int
    window: int
    by_sentence: bool
    cues: bool
    escalate: float | None = None
    seed: int

    def record(self) -> dict[str, Any]:
        unused = {"encoder": self.retriever != "embeddings", "escalate": self.escalate is None}
        return {name: value for name, value in asdict(self).items() if not unused.get(name)}


RECIPES = {"default": Recipe(), "cascade": Recipe(escalate=0.3)}


def named(recipe: Recipe | str) -> Recipe:
    if isinstance(recipe, Recipe):
        return recipe
    if recipe not in RECIPES:
        raise InputError(f'There is no recipe "{recipe}". Choose one of: {", ".join(RECIPES)}.')
    return RECIPES[recipe]


# A small model does best on one sentence at a time. It reads a fixed demonstration once a run, and
# a retrieved one once a request. On a server both are paid for in every request.
_LOCAL: dict[str, dict[str, Any]] = {
    "window": {"window": 600, "by_sentence": True, "shots": 12, "retrieved": 4},
    "sentence": {"window": 600, "by_sentence": True, "shots": 7, "retrieved": 3},
    "document": {"window": 2400, "by_sentence": False, "shots": 8, "retrieved": 2},
}


def settle(
    recipe: Recipe, unit: str, *, local: bool, has_examples: bool, has_student: bool, seed: int
) -> Plan:
    """`unit` is the task's."""
    defaults: dict[str, Any] = {"style": "json", "window": 3000, "by_sentence": False, "shots": 8}
    if local:
        defaults = {"style": "lines", **_LOCAL[unit]}
    elif unit == "sentence":
        defaults["shots"] = 4
    if not has_examples:
        defaults["shots"] = 24 if local else 4
    defaults["retriever"] = "student" if has_student else "lexical"
    defaults["name"] = "default" if recipe.escalate is None else "cascade"
    chosen = defaults | {name: value for name, value in asdict(recipe).items() if value is not None}
    plan = Plan(**{"retrieved": chosen["shots"], **chosen}, seed=seed)
    retrieved = min(plan.retrieved, plan.shots) if has_examples else 0
    return replace(plan, retrieved=retrieved, cues=plan.cues and local)
