"""Options that mean the same in every command."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

Method = Literal["natural-gradient", "anica", "fastica", "sobi"]
Output = Annotated[Path, Parameter(name=["--output", "-o"], help="The folder for the results.")]
Overwrite = Annotated[bool, Parameter(help="Replace earlier results.")]


def on_terminal() -> bool:
    """Whether to show progress: logs and pipes get none."""
    return sys.stderr.isatty()
