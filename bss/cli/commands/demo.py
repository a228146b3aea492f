"""`bss demo`."""

from pathlib import Path

from bss.cli.options import Json, Output, Overwrite
from bss.cli.text import print_json


def demo(
    *, output: Output = Path("bss-demo"), json: Json = False, overwrite: Overwrite = False
) -> None:
    """Mix synthetic talkers at a desk and in a room, separate them, and score the results.

    Example: `bss demo -o demo`
    """
    from bss.cli.demonstration import demonstrate, print_demonstration

    (print_json if json else print_demonstration)(demonstrate(output, overwrite))
