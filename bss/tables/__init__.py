"""Tables of numbers in text files, as people and spreadsheets save them."""

from bss.tables.reader import Table, read
from bss.tables.signals import Signals, load
from bss.tables.writer import as_text, write

__all__ = ["Signals", "Table", "as_text", "load", "read", "write"]
