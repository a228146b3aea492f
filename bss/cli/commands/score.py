"""`bss score`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter, validators

from bss.cli.options import Json

AGAINST = Group("Score against one of", validator=validators.LimitedChoice(1, 1))


def score(
    estimates: list[Path],
    /,
    *,
    truth: Annotated[Path | None, Parameter(group=AGAINST)] = None,
    references: Annotated[
        list[Path] | None, Parameter(group=AGAINST, consume_multiple=True)
    ] = None,
    json: Json = False,
) -> None:
    """Score separated sounds: Amari index, SIR, SDR, SAR and SI-SDR.

    Example: `bss score talkers --truth mix.wav`

    Parameters
    ----------
    estimates
        A folder that `bss separate` wrote, or audio files.
    truth
        A mixture that `bss mix` made, or its truth file.
    references
        Audio files of the true sources, in any order.
    """
    from bss.audio.mixing import load_truth
    from bss.audio.scoring import load_signals, score_signals
    from bss.cli.audio_text import print_scores

    true, rate, true_names = load_truth(truth) if truth else load_signals(references or [])
    found, _, names = load_signals(estimates, rate)
    print_scores(score_signals(found, true, names, true_names), as_json=json)
