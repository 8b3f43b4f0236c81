"""Threads, their cancellation, and progress bars."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Event, current_thread, main_thread

from cwboost import _core
from cwboost.base.checks import whole

#: Below this many cells, waking a thread costs more than it saves.
SMALL_WORK = 100_000
#: Ctrl-C reaches the main thread only. Work on another ends once any of these is set.
cancellations: ContextVar[tuple[Event, ...]] = ContextVar("cancellations", default=())


def check_cancelled() -> None:
    if any(event.is_set() for event in cancellations.get()):
        raise CancelledError


@cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def check_jobs(n_jobs: int | None) -> int | None:
    if n_jobs is not None and whole("n_jobs", n_jobs, -sys.maxsize) == 0:
        raise ValueError("n_jobs must not be 0. Use None for all cores.")
    return None if n_jobs is None else int(n_jobs)


def thread_count(n_jobs: int | None, cells: float = SMALL_WORK) -> int:
    """The threads for work on so many cells. Negative `n_jobs` count back from all cores."""
    if cells < SMALL_WORK:
        return 1
    if not _core.callers_may_end() and current_thread() is not main_thread():
        return 1
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, 8 * _cores())
    # OpenMP's own limit is how joblib and threadpoolctl keep workers from oversubscribing.
    return max(min(_cores(), _core.available_threads()) + 1 + (n_jobs or -1), 1)


@contextmanager
def progress(total: int, description: str, initial: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the count done. Long work shows a bar, if someone watches."""
    if not ("ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())):
        yield lambda done: check_cancelled()
        return
    from tqdm import tqdm

    with tqdm(total=total, initial=initial, desc=description, delay=0.5, leave=False) as bar:

        def report(done: int) -> None:
            check_cancelled()
            bar.update(done - bar.n)

        yield report
