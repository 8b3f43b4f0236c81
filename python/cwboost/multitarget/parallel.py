"""Independent fits, on threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextvars import Context, copy_context
from typing import TypeVar

import sklearn
from joblib import Parallel, delayed

Task = TypeVar("Task")
Result = TypeVar("Result")


def on_threads(
    work: Callable[[Task, int], Result], tasks: Sequence[Task], threads: int
) -> Iterator[Result]:
    """Yield `work(task, its share of the threads)` for each task, in order."""
    workers = max(min(threads, len(tasks)), 1)
    config = sklearn.get_config()

    def run(task: Task, context: Context) -> Result:
        with sklearn.config_context(**config):
            return context.run(work, task, threads // workers)

    pool = Parallel(workers, backend="threading", return_as="generator")
    yield from pool([delayed(run)(task, copy_context()) for task in tasks])
