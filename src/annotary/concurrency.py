"""Run the asynchronous core from ordinary code, also inside a notebook's running loop."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future
from threading import Thread, current_thread
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")


async def together(jobs: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """The results in order. The first exception cancels the rest, and is raised as it is."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


class Background:
    """An event loop on a thread of its own."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._run, name="annotary", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop):
            self._loop.run_forever()

    def map(
        self, job: Callable[[T], Coroutine[Any, Any, U]], items: Iterable[T], ahead: int
    ) -> Iterator[U]:
        """The results in order, with at most `ahead` items begun and not yet given."""
        begun: deque[Future[U]] = deque()
        remaining = iter(items)
        try:
            while True:
                try:
                    item = next(remaining)
                except Exception as end:  # Work under way is handed over even if the input broke.
                    while begun:
                        yield begun[0].result()
                        begun.popleft()
                    if isinstance(end, StopIteration):
                        return
                    raise
                begun.append(asyncio.run_coroutine_threadsafe(job(item), self._loop))
                while begun and (len(begun) >= ahead or begun[0].done()):
                    yield begun[0].result()
                    begun.popleft()
        finally:
            for future in begun:
                future.cancel()

    def close(self, last: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Cancel what still runs, run `last`, and stop."""

        async def finish() -> None:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
            try:
                await last()
            finally:
                self._loop.stop()

        asyncio.run_coroutine_threadsafe(finish(), self._loop)
        if current_thread() is not self._thread:  # The garbage collector may call from anywhere.
            self._thread.join()
