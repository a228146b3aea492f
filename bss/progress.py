"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import log

Callback = Callable[[int, float], None]


@contextmanager
def bar(title: str, show: bool = True) -> Iterator[Callable[..., None]]:
    """Show a bar; provide a function that takes the fraction done and, optionally, a remark."""
    if not show:
        yield lambda fraction, remark="": None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    text = TextColumn("{task.description}", markup=False)
    with Progress(BarColumn(), TimeElapsedColumn(), text, console=Console(stderr=True)) as display:
        task = display.add_task(title, total=1)
        yield lambda fraction, remark="": display.update(
            task, completed=fraction, description=f"{title} {remark}"
        )


@contextmanager
def fit_progress(progress: bool | Callback, tol: float) -> Iterator[Callback | None]:
    """Turn an estimator's `progress` into a callback for the driver."""
    if callable(progress) or not progress:
        yield progress if callable(progress) else None
        return
    with bar("Fitting:") as show:

        def report(step: int, gradient: float) -> None:
            # The gradient falls about geometrically, from about 1 to tol.
            digits = log(max(gradient, 1e-16)) / log(min(max(tol, 1e-16), 0.5))
            show(min(max(digits, 0), 1), f"step {step}, gradient {gradient:.1e}")

        yield report
