"""Options that mean the same in every command."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

Method = Literal["natural-gradient", "anica", "fastica", "sobi"]
Output = Annotated[Path, Parameter(name=["--output", "-o"], help="The folder for the results.")]
Overwrite = Annotated[bool, Parameter(help="Replace earlier results.")]
NoReport = Annotated[bool, Parameter(help="Skip the HTML report.")]
Json = Annotated[bool, Parameter(help="Print JSON, and nothing else, on standard output.")]
Seed = Annotated[
    int, Parameter(help="Fixes whatever is random.", validator=validators.Number(gte=0))
]
Jobs = Annotated[
    int | None,
    Parameter(
        help="How many files to work on at once. By default, one for each core.",
        validator=validators.Number(gte=1),
    ),
]
Scheduler = Annotated[
    str | None,
    Parameter(help="A Dask scheduler to hand the files to. Its workers must see the same paths."),
]


def on_terminal() -> bool:
    """Whether to show progress: logs and pipes get none."""
    return sys.stderr.isatty()
