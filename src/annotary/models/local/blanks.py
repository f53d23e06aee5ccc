"""Fill blanks by scoring their options from the logits. Nothing is sampled."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from annotary.models.local.chat import Chat
from annotary.models.local.draft import Draft, Steps, Tokens, branch_out, mass, part_space
from annotary.models.protocol import Blanks

# Beside counts from the examples, a small model's odds count for less than it believes.
_MODEL_WEIGHT = 0.5
_DOUBT_ALONE = 0.01
_DOUBT_IN_A_LIST = 0.3
_NEGLIGIBLE = 0.00005


def fill_blanks(chat: Chat, draft: Draft, form: Blanks) -> Steps[None]:
    doubt = _DOUBT_ALONE if len(form.blanks) == 1 else _DOUBT_IN_A_LIST
    literals = [*(blank.before for blank in form.blanks), form.after]
    for blank, following in zip(form.blanks, literals[1:], strict=True):
        lead, gap = part_space(blank.before)
        draft.append(*chat.encode([lead], "a" if draft.written else "\n")[0])
        options = chat.encode([gap + option for option in blank.options], lead[-1:] or "\n")
        ends = {*chat.encode([following], "a")[0][:1], *chat.end_tokens}
        odds = yield from _weigh(draft, options, ends, blank.prior, doubt)
        order = np.argsort(-odds, kind="stable").tolist()
        draft.append(*options[order[0]])
        draft.odds.append(
            tuple((i, round(float(odds[i]), 4)) for i in order if odds[i] > _NEGLIGIBLE)
        )
        draft.pieces += [(blank.before, 0.0), (blank.options[order[0]], math.log(odds[order[0]]))]
    draft.pieces.append((form.after, 0.0))


def _weigh(
    draft: Draft,
    options: Sequence[Tokens],
    ends: Collection[int],
    prior: Sequence[float],
    doubt: float,
) -> Steps[NDArray[np.float64]]:
    """Each option's probability.

    Options that begin alike share their beginning's probability evenly, until one of them could be
    the best or together they pass `doubt`. Then a further pass tells them apart.
    """
    start = len(draft.written)
    weight = _MODEL_WEIGHT if prior else 1
    priors = np.exp(prior) if prior else np.ones(len(options))
    likelihoods = np.full(len(options), 1 / len(options))
    tangles = [list(range(len(options)))]
    while True:
        tangles = [alive for alive in tangles if len({options[index] for index in alive}) > 1]
        odds = likelihoods**weight * priors
        settled = np.delete(odds, [index for alive in tangles for index in alive]).max(initial=0)
        bounds = [likelihoods[alive].sum() ** weight * priors[alive].max() for alive in tangles]
        if max(bounds, default=0) <= min(settled, doubt * odds.sum()):
            del draft.written[start:]
            return np.asarray(odds / odds.sum())
        alive = tangles.pop(int(np.argmax(bounds)))
        depth = 0
        while len(branches := branch_out(options, alive, depth)) == 1:
            depth += 1
        draft.written[start:] = options[alive[0]][:depth]
        row = yield from draft.look()
        masses = np.array([mass(row, ends if token is None else [token]) for token in branches])
        shares = likelihoods[alive].sum() * masses / masses.sum()
        for branch, share in zip(branches.values(), shares, strict=True):
            likelihoods[branch] = share / len(branch)
        tangles += branches.values()
