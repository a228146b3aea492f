"""`python -m bss` is the `bss` command."""

from bss.cli import main

main()
