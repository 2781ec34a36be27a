"""Clients that keep calling while a test does something else."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from harness.hive import eventually

_PAUSE_SECONDS = 0.01


class Load:
    """Repeats each step in a thread of its own, with the numbers from 1. The first that raises fails the test."""

    def __init__(self, *steps: Callable[[int], object]) -> None:
        self.done = [0] * len(steps)
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(len(steps))
        self._tasks = [self._pool.submit(self._repeat, index, step) for index, step in enumerate(steps)]

    def _repeat(self, index: int, step: Callable[[int], object]) -> None:
        while not self._stop.wait(_PAUSE_SECONDS):
            step(self.done[index] + 1)
            self.done[index] += 1

    def advance(self, rounds: int = 3) -> None:
        """Waits until every step has succeeded so many more times."""
        goals = [count + rounds for count in self.done]

        def reached() -> bool:
            for task in self._tasks:
                if task.done():
                    task.result()
            return all(count >= goal for count, goal in zip(self.done, goals, strict=True))

        eventually(reached, timeout=120)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._pool.shutdown()
        for task in self._tasks:
            task.result()
