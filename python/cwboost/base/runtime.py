"""Threads, their cancellation, and progress bars."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Event

import threadpoolctl

from cwboost import __version__, _core
from cwboost.base.checks import whole

#: Below this many cells, waking a thread costs more than it saves.
SMALL_WORK = 100_000
_BINDING_VARIABLES = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"}
#: Ctrl-C reaches the main thread only. Work on another ends once any of these is set.
cancellations: ContextVar[tuple[Event, ...]] = ContextVar("cancellations", default=())


def check_cancelled() -> None:
    if any(event.is_set() for event in cancellations.get()):
        raise CancelledError


def _openmp_cores() -> set[int]:
    """The cores over which OpenMP runtimes, such as scikit-learn's, bind their threads."""
    cores: set[int] = set()
    runtimes = threadpoolctl.ThreadpoolController().select(internal_api="openmp")
    for runtime in (controller.dynlib for controller in runtimes.lib_controllers):
        for place in range(runtime.omp_get_num_places()):
            ids = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
            runtime.omp_get_place_proc_ids(place, ids)
            cores.update(ids)
    return cores


@cache
def _cores() -> int:
    import joblib

    if sys.platform != "linux" or _BINDING_VARIABLES.isdisjoint(os.environ):
        return int(joblib.cpu_count())
    # OpenMP may have bound this thread to one core, and new threads would inherit that.
    own = os.sched_getaffinity(0)
    _core.use_cores(sorted(allowed := own | _openmp_cores()))
    os.sched_setaffinity(0, allowed)
    try:
        return int(joblib.cpu_count())
    finally:
        os.sched_setaffinity(0, own)


class _ThreadLimit(threadpoolctl.LibController):  # type: ignore[misc]
    """The default number of threads obeys what limits OpenMP, as joblib's workers expect."""

    user_api, internal_api = "openmp", "cwboost"
    filename_prefixes, check_symbols = ("_core.",), ("cwboost_engine",)
    limit: int | None = None

    @staticmethod
    def _inherited() -> int:
        outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return (int(outermost) if outermost.isdecimal() else 0) or os.cpu_count() or 1

    @classmethod
    def get_num_threads(cls) -> int:
        return cls.limit or cls._inherited()

    def set_num_threads(self, num_threads: int) -> None:
        # threadpoolctl lifts a limit by setting the number that it found.
        _ThreadLimit.limit = None if num_threads == self._inherited() else num_threads

    def get_version(self) -> str:
        return __version__


threadpoolctl.register(_ThreadLimit)


def check_jobs(n_jobs: int | None) -> int | None:
    if n_jobs is not None and whole("n_jobs", n_jobs, -sys.maxsize) == 0:
        raise ValueError("n_jobs must not be 0. Use None for all cores.")
    return None if n_jobs is None else int(n_jobs)


def cells_of(rows: int, columns: int) -> int:
    """The size of a fit's work, in which a column costs as much as some hundred rows by itself."""
    return (rows + 400) * (columns + 4)


def thread_count(n_jobs: int | None, cells: float = SMALL_WORK) -> int:
    """The threads for work on so many cells. Negative `n_jobs` count back from all cores."""
    if cells < SMALL_WORK:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, 8 * _cores())
    return max(min(_cores(), _ThreadLimit.get_num_threads()) + 1 + (n_jobs or -1), 1)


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
