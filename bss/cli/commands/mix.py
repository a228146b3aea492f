"""`bss mix`."""

import re
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from bss.cli.options import Json, Overwrite, Seed
from bss.cli.text import print_json
from bss.errors import InputError
from bss.outputs import publishing


def mix(
    sources: list[Path],
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    rir: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    microphones: Annotated[
        int | None, Parameter(validator=validators.Number(gte=1, lte=32))
    ] = None,
    noise: float | None = None,
    seed: Seed = 0,
    json: Json = False,
    overwrite: Overwrite = False,
) -> None:
    """Make a known mixture of sounds, and keep its truth for `bss score`.

    Example: `bss mix anna.wav ben.wav -o mix.wav`

    Parameters
    ----------
    sources
        An audio file for each source.
    output
        The WAV file for the mixture. Its truth goes beside it, in NAME.truth.json and .truth.wav.
    rir
        Impulse responses to use instead of a random matrix: a file for each source, with a channel
        for each microphone.
    microphones
        How many channels the random matrix makes. By default, one for each source.
    noise
        The level of added white noise against the mixture, in dB, such as -40.
    """
    from bss.audio import files, mixing, truth

    if output.suffix.lower() != ".wav" or output.stem.endswith(".truth") or output.is_dir():
        raise InputError(f"The mixture is a WAV file, so {output} will not do. Try -o mix.wav.")
    if noise is not None and not -200 <= noise <= 60:
        raise InputError(f"--noise must be from -200 to 60 dB, not {noise}. Try -40.")
    written = [output, *truth.truth_paths(output)]
    names, inputs = "|".join(re.escape(path.name) for path in written), sources + (rir or [])
    with publishing(output.parent, names, inputs=inputs, overwrite=overwrite) as folder:
        dry, rate = mixing.load_sources(sources)
        responses = [files.load_at(path, rate)[0] for path in rir] if rir else None
        mixture = mixing.mix(dry, responses, n_channels=microphones, noise_db=noise, seed=seed)
        told = truth.save_mixture(folder / output.name, mixture, rate, [p.name for p in sources])
    if json:
        return print_json(told | {"files": [*map(str, written)], "rate": rate, "samples": len(dry)})
    print(f"Wrote {output}: {mixture.x.shape[1]} channels, {len(dry) / rate:.1f} s at {rate} Hz.")
    print(f"Its truth is in {written[1]} and {written[2]}.")
