"""Add what a language model answered to the student's logits.

Replacing the student's answer loses what it knew. Instead the other's answer is evidence: a bonus
for the outcome that it chose, and, where outcomes are fixed, a table of what each choice says of
every outcome. Both are fitted by logistic regression, held towards the defaults.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from annotary.student.heads.head import UNKNOWN

_BONUS = 2.5
_HOLD = 0.5


class Fusion:
    def __init__(self, columns: int | None = None) -> None:
        self._scale = torch.ones(())
        self._bonus = torch.tensor(_BONUS)
        self._table = torch.zeros(columns or 0, columns or 0)

    def __call__(self, logits: Tensor, said: Tensor) -> Tensor:
        choice = one_hot(said.clamp(min=0), logits.shape[1]) * (said != UNKNOWN)[:, None].float()
        fused = logits * self._scale.clamp(min=0.1) + choice * self._bonus
        return fused + choice @ self._table if len(self._table) == logits.shape[1] else fused

    def fit(self, cases: Sequence[tuple[Tensor, Tensor, Tensor]]) -> None:
        """Each case is the student's logits, what the other said, and what is right."""
        by_width: dict[int, list[tuple[Tensor, Tensor, Tensor]]] = {}
        for case in cases:
            by_width.setdefault(case[0].shape[1], []).append(case)
        joined = [list(map(torch.cat, zip(*alike, strict=True))) for alike in by_width.values()]
        parts = [part.requires_grad_() for part in (self._scale, self._bonus, self._table)]
        optimiser = torch.optim.LBFGS(parts, max_iter=60, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            moved = 10 * (self._scale - 1) ** 2 + (self._bonus - _BONUS) ** 2
            total = _HOLD * (moved + self._table.square().sum())
            for logits, said, right in joined:
                total = total + cross_entropy(self(logits, said), right, reduction="sum")
            total.backward()
            return total

        optimiser.step(loss)
        for part in parts:
            part.requires_grad_(False)
