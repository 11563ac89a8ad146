"""Sharing independent pieces of NumPy work between threads."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

from treerules import options

Mapper = Callable[[Callable[[Any], Any], list[Any]], list[Any]]

# Threads take turns for the interpreter lock between NumPy calls, so more than a few gain nothing.
MOST_BY_DEFAULT = 4


def thread_count(threads: object) -> int:
    cap = options.optional_whole_number("threads", threads, 1) or MOST_BY_DEFAULT
    return min(cap, os.process_cpu_count() or 1)


def in_turn(work: Callable[[Any], Any], pieces: list[Any]) -> list[Any]:
    """The mapper that uses the calling thread alone."""
    return [work(piece) for piece in pieces]


@contextmanager
def shared_between(count: int) -> Iterator[Mapper]:
    """A mapper over `count` threads. Results keep their order, and an interrupt drops the queue."""
    if count == 1:
        yield in_turn
        return
    pool = ThreadPoolExecutor(count, thread_name_prefix="treerules")
    try:
        yield lambda work, pieces: list(pool.map(work, pieces))
    finally:
        pool.shutdown(cancel_futures=True)
