"""Run many replies through the network together, starting new ones as others finish."""

from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import count, islice

from annotary.models.local.attention import Chunk
from annotary.models.local.draft import Steps, shared_length
from annotary.models.local.network import Network
from annotary.models.protocol import Reply, TooLongError

Program = Steps[Reply]

# More sequences share the cost of reading the weights, but every token attends across all their
# slots. These limits are where the two balance on a CPU.
_MAX_SEQUENCES = 32
_MAX_UNSHARED_SLOTS = 4096
_MAX_TOKENS_A_PASS = 768


@dataclass(eq=False)
class _Sequence:
    program: Program
    result: Future[Reply]
    tokens: list[int]
    slots: list[int] = field(default_factory=list)
    borrowed: int = 0


class Scheduler:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._running: list[_Sequence] = []
        self._finished: deque[_Sequence] = deque(maxlen=1)  # Keeps the shared prefix when idle.

    @property
    def busy(self) -> bool:
        return bool(self._running)

    @property
    def has_room(self) -> bool:
        unshared = sum(len(s.tokens) - s.borrowed for s in self._running)
        waiting = sum(len(s.tokens) - len(s.slots) for s in self._running)
        return (
            len(self._running) < _MAX_SEQUENCES
            and unshared < _MAX_UNSHARED_SLOTS
            and waiting < _MAX_TOKENS_A_PASS
        )

    def start(self, program: Program, result: Future[Reply]) -> None:
        """Begin a reply, borrowing the slots of the longest prefix that is already computed."""
        try:
            sequence = _Sequence(program, result, next(program)[1])
        except StopIteration as stop:  # The constraint left nothing to decide.
            result.set_result(stop.value)
            return
        for other in (*self._running, *self._finished):
            shared = shared_length(sequence.tokens[:-1], other.tokens[: len(other.slots)])
            if shared > sequence.borrowed:
                sequence.slots, sequence.borrowed = other.slots[:shared], shared
        self._running.append(sequence)

    def step(self) -> None:
        """One forward pass for every running reply."""
        taken = set().union(*(s.slots for s in (*self._running, *self._finished)))
        free = (slot for slot in count() if slot not in taken)
        tokens: list[int] = []
        chunks = []
        for sequence in self._running:
            fresh = sequence.tokens[len(sequence.slots) :]
            sequence.slots += islice(free, len(fresh))
            tokens += fresh
            chunks.append(Chunk(sequence.slots, len(fresh)))
        rows = self._network.advance(tokens, chunks).numpy()
        for sequence, row in zip(list(self._running), rows, strict=True):
            try:
                kept, added = sequence.program.send(row)
                sequence.tokens[kept:], sequence.slots[kept:] = added, []
            except StopIteration as stop:
                self._running.remove(sequence)
                self._finished.append(sequence)
                sequence.result.set_result(stop.value)
            except TooLongError as error:
                self._running.remove(sequence)
                sequence.result.set_exception(error)

    def abort(self, error: BaseException) -> None:
        for sequence in self._running:
            sequence.result.set_exception(error)
        self._running.clear()
        self._finished.clear()
