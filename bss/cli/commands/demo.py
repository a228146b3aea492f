"""`bss demo`."""

from pathlib import Path

from bss.cli.options import Output, Overwrite


def demo(*, output: Output = Path("bss-demo"), overwrite: Overwrite = False) -> None:
    """Mix synthetic talkers at a desk and in a room, separate them, and score the results.

    Example: `bss demo -o demo`
    """
    from bss.cli.demonstration import demonstrate

    demonstrate(output, overwrite)
