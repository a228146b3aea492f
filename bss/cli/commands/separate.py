"""`bss separate`."""

from pathlib import Path

from bss.cli.options import Method, Output, Overwrite, on_terminal
from bss.cli.separate_table import separate_table
from bss.errors import InputError
from bss.outputs import publishing

RESULTS = r"source_\d+\.wav|sources\.csv|mixing\.csv"


def separate(
    recording: Path,
    /,
    *,
    output: Output,
    sources: int | None = None,
    method: Method = "natural-gradient",
    overwrite: Overwrite = False,
) -> None:
    """Separate a multichannel recording into its sources.

    Example: `bss separate party.wav -o talkers`

    Parameters
    ----------
    recording
        An audio file, or a table with one column for each channel (CSV, TSV, TXT, NPY).
    sources
        How many sources to find. By default, as many as the channels hold.
    method
        The separation method.
    """
    with publishing(output, RESULTS, inputs=[recording], overwrite=overwrite) as folder:
        separate_one = separate_table if _is_table(recording) else _separate_audio
        separate_one(recording, folder, sources, method)
    print(f"Wrote {output}")


def _is_table(path: Path) -> bool:
    """A table can have any extension but an audio format's."""
    import soundfile

    if path.suffix[1:].upper() in {*soundfile.available_formats(), "AIF", "OPUS", "M4A", "AAC"}:
        return False
    try:
        soundfile.info(path)
    except soundfile.LibsndfileError:
        return True
    return False


def _separate_audio(path: Path, folder: Path, n_sources: int | None, method: str) -> None:
    from bss import ICA
    from bss.audio.files import load, write_sources

    x, rate = load(path)
    if x.shape[1] < 2:
        raise InputError(f"{path} has one channel. Separation needs a microphone for each source.")
    write_sources(
        folder, ICA(n_sources, method=method, progress=on_terminal()).fit_transform(x), rate
    )
