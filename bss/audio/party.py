"""The talkers that ship with the package."""

from pathlib import Path

from bss.arrays import Array
from bss.audio.mixing import load_sources


def demo_talkers() -> tuple[Array, int]:
    """Return ten seconds of three synthetic talkers, as samples x talkers, and their rate."""
    return load_sources(sorted(Path(__file__).with_name("clips").glob("*.flac")))
