"""Write one reply: freely, as one of some options, or as a list of pieces of the passage.

The writer is a generator. It yields tokens only when it needs the network's opinion, so tokens
that a constraint forces cost no pass of their own.
"""

import math
import os
from collections import defaultdict
from collections.abc import Collection, Generator, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from annotary.models.local.chat import Chat
from annotary.models.protocol import Listing, OneOf, Reply, Request, TooLongError

T = TypeVar("T")
Probabilities = NDArray[np.float32]
Steps = Generator[list[int], Probabilities, T]
Tokens = tuple[int, ...]

MAX_PIECE_WORDS = 40
_OPENING_THRESHOLD = float(os.environ.get("TH", 0.3))
_LEAK = float(os.environ.get("LEAK", 1))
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

    def _pick(self, options: Mapping[Tokens, T], ends: Collection[int]) -> Steps[tuple[T, float]]:
        """Write one of the token sequences, greedily; give its value and log-probability.

        Where one sequence begins another, it has the probability of the tokens in `ends`.
        """
        alive, depth, logprob = list(options), 0, 0.0
        while len(alive) > 1:
            branches: dict[int | None, list[Tokens]] = defaultdict(list)
            for tokens in alive:
                branches[tokens[depth] if depth < len(tokens) else None].append(tokens)
            best = next(iter(branches))
            if len(branches) > 1:
                row = yield from self._look()
                mass = {t: _mass(row, ends if t is None else [t]) for t in branches}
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
        piece_gap = _part_space(listing.first)[1]
        pieces = self._encode_pieces(listing, piece_gap, middle)
        names = list(map(listing.quote, listing.labels))
        written = self._chat.encode([label_gap + name for name in names], middle[-1])
        labels = dict(zip(written, names, strict=True))
        first, empty = self._chat.encode([listing.first.rstrip(" "), listing.empty])
        between, close = self._chat.encode([listing.between.rstrip(" "), listing.close], "a")
        label_ends = {between[0], *(close[:1] or self._chat.end_tokens)}

        lead, stop, cursor = first, empty, 0
        while opening := (yield from self._open(lead, stop, pieces[cursor:])):
            token, chance = opening
            self._append(token)
            options: dict[Tokens, tuple[str, int]] = {}
            for starting_here in reversed(pieces[cursor:]):  # The earliest occurrence wins.
                options |= {rest: piece for rest, piece in starting_here.get(token, {}).items()}
            (text, following), piece_logprob = yield from self._pick(options, {t[0] for t in labels})
            label, label_logprob = yield from self._pick(labels, label_ends)
            self._pieces += [
                (listing.between if cursor else listing.first, 0.0),
                (text, math.log(chance) + piece_logprob),
                (listing.middle, 0.0),
                (label, label_logprob),
            ]
            lead, stop, cursor = between, close, following
        self._pieces.append((listing.close if cursor else listing.empty, 0.0))

    def _encode_pieces(
        self, listing: Listing, gap: str, middle: str
    ) -> list[dict[int, dict[Tokens, tuple[str, int]]]]:
        """For each word, the pieces that start there, by first token and then by the rest."""
        words = listing.words
        found = [
            (first, listing.quote(listing.text[start : words[last][1]]), last + 1)
            for first, (start, _) in enumerate(words)
            for last in range(first, min(first + MAX_PIECE_WORDS, len(words)))
        ]
        after = listing.first.rstrip(" ")[-1]
        encoded = self._chat.encode([gap + text + middle for _, text, _ in found], after)
        pieces: list[dict[int, dict[Tokens, tuple[str, int]]]] = [{} for _ in words]
        for (first, text, following), tokens in zip(found, encoded, strict=True):
            pieces[first].setdefault(tokens[0], {})[tokens[1:]] = text, following
        return pieces

    def _open(
        self, lead: Tokens, stop: Tokens, remaining: list[dict[int, T]]
    ) -> Steps[tuple[int, float] | None]:
        """Decide whether another piece follows; give its first token and its probability.

        Taking the likeliest token makes a small model skip mentions and stop early. As the list
        is in text order, each word is asked in turn instead: given that the next piece starts no
        earlier, how likely is it to start here?
        """
        if not remaining:
            return None
        fork = len(os.path.commonprefix([lead, stop]))  # type: ignore[type-var]
        self._append(*lead[:fork])
        row = yield from self._look()
        going = _mass(row, [lead[fork]])
        going /= going + _mass(row, stop[fork : fork + 1] or self._chat.end_tokens)
        if going < _OPENING_THRESHOLD:
            return None
        self._append(*lead[fork:])
        row = yield from self._look()
        tokens = list(dict.fromkeys(token for pieces in remaining for token in pieces))
        mass = row[tokens].astype(float) + _TINY
        mass *= going / (mass.sum() + _LEAK * max(1 - mass.sum(), 0))
        left = 1.0
        for token, here in zip(tokens, mass, strict=True):
            if here >= _OPENING_THRESHOLD * left:
                return token, min(here / left, 1.0)
            left -= here
        return None


def _mass(row: Probabilities, tokens: Collection[int]) -> float:
    return float(row[list(tokens)].sum()) + _TINY


def _part_space(literal: str) -> tuple[str, str]:
    kept = literal.rstrip(" ")
    return kept, literal[len(kept) :]
