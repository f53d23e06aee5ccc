"""Write one reply: freely, as one of some options, or as a list of pieces of the passage.

The writer is a generator. It yields tokens only when it needs the network's opinion, so tokens
that a constraint forces cost no pass of their own.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Generator, Mapping, Sequence, Sized
from itertools import accumulate
from os.path import commonprefix
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from annotary.models.local.chat import Chat
from annotary.models.protocol import Cue, Listing, OneOf, Reply, Request, TooLongError

T = TypeVar("T")
Probabilities = NDArray[np.float32]
Steps = Generator[list[int], Probabilities, T]
Tokens = tuple[int, ...]

MAX_PIECE_WORDS = 40
_MODEL = 0.35
_CUE = 0.85
_EAGER = -0.8
_LAB = 1.0
_JOIN = 1.0
LOG = None
_LEAST_ROOM = 256
_TINY = 1e-30


class _OutOfRoomError(Exception):
    pass


class Writer:
    def __init__(self, chat: Chat, request: Request, context: int) -> None:
        self._chat = chat
        self._constraint = request.constraint
        self._pending = chat.prompt(request.messages)
        self._prompt_size = len(self._pending)
        self._room = min(request.max_tokens, context - self._prompt_size)
        if self._room < min(request.max_tokens, _LEAST_ROOM):
            raise TooLongError(
                f"The prompt has {self._prompt_size:,} tokens; the model's context is {context:,}."
            )
        self._written: list[int] = []
        self._next: Probabilities
        self._pieces: list[tuple[str, float]] = []

    def write(self) -> Steps[Reply]:
        cut_off = False
        try:
            if isinstance(self._constraint, Listing):
                yield from self._list(self._constraint)
            elif isinstance(self._constraint, OneOf):
                yield from self._choose(self._constraint)
            else:
                yield from self._write_freely()
        except _OutOfRoomError:
            cut_off = True
        listed = "".join(text for text, _ in self._pieces)
        return Reply(
            listed if self._constraint else self._chat.decode(self._written),
            "length" if cut_off else "stop",
            tuple(self._pieces),
            self._prompt_size,
            len(self._written),
        )

    def _append(self, *tokens: int) -> None:
        self._pending += tokens
        self._written += tokens

    def _look(self) -> Steps[Probabilities]:
        """The probability of each token after all that is written."""
        if len(self._written) >= self._room:
            raise _OutOfRoomError
        if self._pending:
            tokens, self._pending = self._pending, []
            self._next = yield tokens
        return self._next

    def _write_freely(self) -> Steps[None]:
        while (token := int((yield from self._look()).argmax())) not in self._chat.end_tokens:
            self._append(token)

    def _choose(self, one_of: OneOf) -> Steps[None]:
        options = dict(zip(self._chat.encode(one_of.options), one_of.options, strict=True))
        self._pieces.append((yield from self._pick(options, self._chat.end_tokens)))

    def _pick(
        self, options: Mapping[Tokens, T], ends: Collection[int], bias: Sequence[float] = ()
    ) -> Steps[tuple[T, float]]:
        """Write one of the token sequences, greedily; give its value and log-probability.

        Where one sequence begins another, it has the probability of the tokens in `ends`.
        """
        weights = dict(zip(options, bias or [0.0] * len(options), strict=True))
        alive, depth, logprob = list(options), 0, 0.0
        while len(alive) > 1:
            branches: dict[int | None, list[Tokens]] = defaultdict(list)
            for tokens in alive:
                branches[tokens[depth] if depth < len(tokens) else None].append(tokens)
            best = next(iter(branches))
            if len(branches) > 1:
                row = yield from self._look()
                mass = {
                    token: _mass(row, ends if token is None else [token])
                    * math.exp(max(weights[tokens] for tokens in branch))
                    for token, branch in branches.items()
                }
                best = max(mass, key=mass.__getitem__)
                logprob += math.log(mass[best] / sum(mass.values()))
            alive = branches[best]
            if best is not None:
                self._append(best)
                depth += 1
        self._append(*alive[0][depth:])
        return options[alive[0]], logprob

    def _list(self, listing: Listing) -> Steps[None]:
        # A space belongs to the token after it, so it moves from each literal to what follows.
        middle, label_gap = _part_space(listing.middle)
        opening, gap = _part_space(listing.first)
        names = list(map(listing.quote, listing.labels))
        written = self._chat.encode([label_gap + name for name in names], middle[-1])
        labels = dict(zip(written, names, strict=True))
        first, empty = self._chat.encode([opening, listing.empty])
        between, close = self._chat.encode([listing.between.rstrip(" "), listing.close], "a")
        label_ends = {between[0], *(close[:1] or self._chat.end_tokens)}
        words, cues = listing.words, listing.cues or [Cue()] * len(listing.words)

        def encode(runs: list[tuple[int, int]]) -> list[tuple[Tokens, str]]:
            texts = [listing.quote(listing.text[words[a][0] : words[b][1]]) for a, b in runs]
            encoded = self._chat.encode([gap + text + middle for text in texts], opening[-1])
            return list(zip(encoded, texts, strict=True))

        # A piece's first token may reach into its next words, as in "U.S." or Chinese.
        heads = [
            {tokens[0] for tokens, _ in encode([(at, last) for last in _lasts(at, words, 4)])}
            for at in range(len(words))
        ]
        lead, stop, cursor = first, empty, 0
        while found := (
            yield from self._open(lead, stop, heads[cursor:], cues[cursor:], (listing, cursor))
        ):
            start, chance = cursor + found[0], found[1]
            lasts = _lasts(start, words, MAX_PIECE_WORDS)
            pieces = encode([(start, last) for last in lasts])
            joins = [0.0, *accumulate(_JOIN * cues[last].joins for last in lasts[1:])]
            # Tokens that two pieces share, as unknown characters do, go to the longer.
            choices = {tokens: at for at, (tokens, _) in enumerate(pieces)}
            chosen, piece_logprob = yield from self._pick(
                choices,
                {tokens[0] for tokens in labels},
                _ending(start, lasts, cues, choices.values()),
            )
            label, label_logprob = yield from self._pick(
                labels, label_ends, _leaning(listing.labels, cues[start : lasts[chosen] + 1])
            )
            self._pieces += [
                (listing.between if cursor else listing.first, 0.0),
                (pieces[chosen][1], math.log(chance) + piece_logprob),
                (listing.middle, 0.0),
                (label, label_logprob),
            ]
            lead, stop, cursor = between, close, lasts[chosen] + 1
        self._pieces.append((listing.close if cursor else listing.empty, 0.0))

    def _open(
        self, lead: Tokens, stop: Tokens, heads: Sequence[set[int]], cues: Sequence[Cue], dbg
    ) -> Steps[tuple[int, float] | None]:
        """Decide whether another piece follows; give its first word and its probability.

        Taking the likeliest token makes a small model skip mentions and stop early. As the list
        is in text order, each word is asked in turn instead: given that the next piece starts no
        earlier, how likely is it to start here?
        """
        if not heads:
            return None
        fork = len(commonprefix([lead, stop]))  # type: ignore[type-var]
        self._append(*lead[:fork])
        row = yield from self._look()
        going = _mass(row, [lead[fork]])
        stopping = _mass(row, stop[fork : fork + 1] or self._chat.end_tokens)
        self._append(*lead[fork:])
        row = yield from self._look()
        later: list[set[int]] = list(accumulate(reversed(heads), set.union, initial=set()))[::-1]
        for at, (tokens, cue) in enumerate(zip(heads, cues, strict=True)):
            here = going * _mass(row, tokens)
            elsewhere = stopping + going * (
                _mass(row, later[at + 1] - tokens) + max(1 - _mass(row, later[0]), 0)
            )
            if LOG is not None:
                LOG.append(
                    (
                        dbg[0].text,
                        dbg[0].words[dbg[1] + at][0],
                        going,
                        stopping,
                        _mass(row, tokens),
                        _mass(row, later[at + 1] - tokens),
                        _mass(row, later[0]),
                        cue.opens,
                    )
                )
            odds = (here / elsewhere) ** _MODEL * math.exp(_CUE * cue.opens + _EAGER)
            if odds > 1:
                return at, odds / (1 + odds)
        return None


def _lasts(first: int, words: Sized, most: int) -> range:
    return range(first, min(first + most, len(words)))


def _leaning(labels, cues):
    counts = [dict(cue.labels) for cue in cues]
    return [
        _LAB * sum(math.log(c.get(label, 0) + 0.25) for c in counts) / len(counts)
        for label in labels
    ]


def _ending(start, lasts, cues, chosen):
    out, total = [], 0.0
    for last in lasts:
        nxt = cues[last + 1].joins if last + 1 < len(cues) else -6.0
        out.append(_JOIN * (total - math.log1p(math.exp(nxt))))
        total -= math.log1p(math.exp(-nxt))
    return [out[at] for at in chosen]


def _mass(row: Probabilities, tokens: Collection[int]) -> float:
    return float(row[list(tokens)].sum()) + _TINY


def _part_space(literal: str) -> tuple[str, str]:
    kept = literal.rstrip(" ")
    return kept, literal[len(kept) :]
