"""`bss separate` for a table of numbers."""

from pathlib import Path
from typing import Any

import numpy as np

from bss import tables
from bss.errors import InputError
from bss.estimators.methods import estimator_for

MOST_CELLS = 20_000_000  # in sources.csv, where they take 250 MB


def separate_table(
    path: Path, folder: Path, n_sources: int | None, method: str | None, progress: bool
) -> dict[str, Any]:
    """Write the sources and mixing.csv into `folder`, and return what was found."""
    signals = tables.load(path)
    if len(signals.channels) < 2:
        raise InputError(
            f"{path} has {len(signals.channels)} column of signal, and separation needs two or "
            "more: one column for each sensor, one row for each sample."
        )
    if n_sources is not None and n_sources > len(signals.channels):
        raise InputError(
            f"{n_sources} sources were asked for, but {path} has {len(signals.channels)} columns "
            f"of signal. Each source needs a sensor: ask for {len(signals.channels)} or fewer."
        )
    model = estimator_for(method, n_sources, progress=progress).fit(signals.X)

    names = [f"source_{k + 1}" for k in range(len(model.components_))]
    carried, cells = [name for name, _ in signals.carried], [cells for _, cells in signals.carried]
    if isinstance(signals.X, np.memmap) and signals.X.size > MOST_CELLS:
        model.transform(signals.X, out=folder / "sources.npy")
        if cells:
            np.save(folder / "carried.npy", np.column_stack(cells))
    else:
        columns = [*(map(str, column) for column in cells), *model.transform(signals.X).T.tolist()]
        tables.write(folder / "sources.csv", carried + names, zip(*columns, strict=True))
    weights = zip(signals.channels, *model.mixing_.T.tolist(), strict=True)
    tables.write(folder / "mixing.csv", ["channel", *names], weights)
    return {
        "format": "bss-table",
        "version": 1,
        "rows": len(signals.X),
        "channels": signals.channels,
        "carried": carried,
        "outlier_rows": model.outliers_.tolist(),
        "sir": model.sir_.round(1).tolist(),
    }


def print_summary(summary: dict[str, Any]) -> None:
    n_sources, n_channels = len(summary["sir"]), len(summary["channels"])
    print(f"Found {n_sources} sources in {summary['rows']} rows of {n_channels} channels.")
    if carried := summary["carried"]:
        print("Carried over, not unmixed:", ", ".join(name or "(unnamed)" for name in carried))
    if outliers := summary["outlier_rows"]:
        print(f"Left out of the fit as gross outliers: {len(outliers)} of the rows.")
    print("Estimated SIR in dB:", ", ".join(f"{sir:.0f}" for sir in summary["sir"]))
