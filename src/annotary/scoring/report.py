"""The result of scoring, in the same shape for every task."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Report:
    metric: str
    """The task's headline metric."""
    score: float
    """Its value, from 0 to 100."""
    documents: int
    failed: int
    """Documents whose prediction is missing, in whole or in part. What they miss is wrong."""
    scores: dict[str, Any]
