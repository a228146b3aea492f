"""`bss separate`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from bss.cli.options import Method, Output, Overwrite, on_terminal
from bss.cli.separate_table import separate_table
from bss.errors import InputError
from bss.outputs import publishing

TABLE_RESULTS = r"sources\.csv|mixing\.csv"
OTHER_AUDIO = {
    "AAC",
    "AIF",
    "AIFC",
    "AMR",
    "BWF",
    "M4A",
    "MOV",
    "MP4",
    "OGA",
    "OPUS",
    "WAVE",
    "WEBM",
    "WMA",
}


def separate(
    recordings: list[Path],
    /,
    *,
    output: Output,
    sources: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    model: Literal["auto", "instantaneous", "room"] = "auto",
    method: Method | None = None,
    no_report: bool = False,
    json: bool = False,
    overwrite: Overwrite = False,
) -> None:
    """Separate a recording into its sources.

    Example: `bss separate party.wav -o talkers`

    Parameters
    ----------
    recordings
        A multichannel audio file, or one for each microphone, or a table with one column for each
        channel (CSV, TSV, TXT, NPY).
    sources
        How many sources there are. By default they are counted.
    model
        How the sounds were mixed: without delay, as by a mixing desk, or through a room.
    method
        An ICA method for an instantaneous mixture. Without it, sound is separated by its sparsity.
    no_report
        Do not write report.html.
    json
        Print summary.json instead of text.
    """
    from bss.audio.results import NAMES, write_results
    from bss.cli.audio_text import print_results

    table = len(recordings) == 1 and _is_table(recordings[0])
    if table and (model == "room" or json):
        raise InputError(
            f"{recordings[0]} is not an audio file, and --model room and --json are for sound. "
            "Leave them out to separate a table."
        )
    names = f"{NAMES}|{TABLE_RESULTS}"
    with publishing(output, names, inputs=recordings, overwrite=overwrite) as folder:
        if table:
            separate_table(recordings[0], folder, sources, method)
        else:
            results = write_results(recordings, folder, sources, model, method, on_terminal())
            if not no_report:
                from bss.report.audio import write_report

                write_report(folder / "report.html", results)
    if table:
        print(f"Wrote {output}")
    else:
        print_results(results, output, as_json=json, report=not no_report)


def _is_table(path: Path) -> bool:
    """A table can have any extension but an audio format's."""
    import soundfile

    from bss.audio.files import opened

    if path.suffix[1:].upper() in {*soundfile.available_formats(), *OTHER_AUDIO}:
        return False
    try:
        with opened(path):
            return False
    except InputError:
        return True
