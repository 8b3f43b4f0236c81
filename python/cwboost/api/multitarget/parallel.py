"""Fits on threads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial
from threading import Event
from typing import TypeVar

import sklearn

from cwboost.base.runtime import cancellations, check_cancelled

Task = TypeVar("Task")
Result = TypeVar("Result")


def _result(future: Future[Result]) -> Result:
    # A signal need not wake a thread that waits, so it wakes up to look.
    while not wait([future], timeout=0.1).done:
        pass
    return future.result()


def on_threads(
    work: Callable[[Task, int], Result],
    tasks: Sequence[Task],
    threads: int,
    each_done: Callable[[], None] = lambda: None,
    needs: Callable[[Task], Iterable[int]] = lambda _: (),
) -> list[Result]:
    """`work(task, its share of the threads)` for each task, once the earlier tasks at the
    positions that it `needs` are done.

    After an error or Ctrl-C the other tasks are stopped, so that no thread outlives the call.
    """
    workers = max(min(threads, len(tasks)), 1)
    config, cancelled = sklearn.get_config(), Event()
    futures: list[Future[Result]] = []

    def run(task: Task) -> Result:
        for position in needs(task) if workers > 1 else ():
            futures[position].result()
        cancellations.set((*cancellations.get(), cancelled))
        check_cancelled()
        with sklearn.config_context(**config):
            return work(task, threads // workers)

    jobs: list[Callable[[], Result]]
    jobs = [partial(copy_context().run, partial(run, task)) for task in tasks]
    results = []
    with ThreadPoolExecutor(workers) as pool:
        try:
            if workers > 1:
                for job in jobs:
                    futures.append(pool.submit(job))  # one by one, as running tasks read it
                jobs = [partial(_result, future) for future in futures]
            for job in jobs:
                results.append(job())
                each_done()
        finally:
            cancelled.set()
    return results
