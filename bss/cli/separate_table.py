"""`bss separate` for a table of numbers."""

from pathlib import Path

from bss.cli.options import on_terminal
from bss.errors import InputError


def separate_table(path: Path, folder: Path, n_sources: int | None, method: str | None) -> None:
    """Write sources.csv and mixing.csv into `folder`, and say what was found."""
    from bss import tables
    from bss.estimators.methods import estimator_for

    signals = tables.load(path)
    if len(signals.channels) < 2:
        raise InputError(
            f"{path} has {len(signals.channels)} column of signal, and separation needs two or "
            "more: one column for each sensor, one row for each sample."
        )
    model = estimator_for(method, n_sources, progress=on_terminal())
    sources = model.fit_transform(signals.X)

    names = [f"source_{k + 1}" for k in range(sources.shape[1])]
    carried = [name for name, _ in signals.carried]
    columns = [cells for _, cells in signals.carried] + sources.T.tolist()
    tables.write(folder / "sources.csv", carried + names, zip(*columns, strict=True))
    weights = zip(signals.channels, *model.mixing_.T.tolist(), strict=True)
    tables.write(folder / "mixing.csv", ["channel", *names], weights)

    print(f"Found {len(names)} sources in {len(sources)} rows of {len(signals.channels)} channels.")
    if carried:
        print("Carried over, not unmixed:", ", ".join(name or "(unnamed)" for name in carried))
    if n_outliers := len(getattr(model, "outliers_", ())):
        print(f"Left out of the fit as gross outliers: {n_outliers} of the rows.")
    if (sirs := getattr(model, "sir_", None)) is not None:
        print("Estimated SIR in dB:", ", ".join(f"{sir:.0f}" for sir in sirs))
