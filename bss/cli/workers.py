"""Many files side by side: in processes on this machine, or on a Dask scheduler's workers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from bss.errors import InputError

Summary = dict[str, Any]

CONNECT_SECONDS = 4


def spread(
    work: Callable[[Any], Summary], jobs: Sequence[Any], n_jobs: int | None, scheduler: str | None
) -> Iterator[tuple[int, Summary]]:
    """Yield each job's position and summary as it finishes. A failure stops no other job."""
    attempt = partial(_attempt, work)
    if scheduler is not None:
        return _on_scheduler(attempt, jobs, _connect(scheduler))
    from joblib import Parallel, cpu_count, delayed

    workers = min(len(jobs), n_jobs or cpu_count(only_physical_cores=True))
    parallel = Parallel(workers, return_as="generator_unordered", batch_size=1)
    return parallel(delayed(attempt)(*job) for job in enumerate(jobs))


def _attempt(work: Callable[[Any], Summary], position: int, job: Any) -> tuple[int, Summary]:
    try:
        return position, work(job)
    except Exception as error:
        return position, _failure(error)


def _failure(error: BaseException | None) -> Summary:
    reason = str(error) if isinstance(error, InputError | OSError) else repr(error)
    return {"status": "failed", "error": reason}


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. In a checkout of bss, run: pip install ".[dask]"'
        ) from None
    remedy = "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError(f"--scheduler is empty. {remedy}")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. {remedy}") from None
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError:
        client.close()
        raise InputError(f"The scheduler has no workers. Start some: dask worker {address}") from None
    return client


def _on_scheduler(
    attempt: Callable[[int, Any], tuple[int, Summary]], jobs: Sequence[Any], client: Any
) -> Iterator[tuple[int, Summary]]:
    from distributed import as_completed

    with client:
        futures = {client.submit(attempt, *job, pure=False): job[0] for job in enumerate(jobs)}
        for future in as_completed(futures, loop=client.loop):
            lost = future.status != "finished"  # say, the worker died or lacks bss
            yield (futures[future], _failure(future.exception())) if lost else future.result()
