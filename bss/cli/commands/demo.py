"""`bss demo`."""

import time
from pathlib import Path

from bss.cli.options import Output, Overwrite
from bss.outputs import publishing


def demo(*, output: Output = Path("bss-demo"), overwrite: Overwrite = False) -> None:
    """Mix three synthetic talkers, separate them by each method, and score the results.

    Example: `bss demo -o demo`
    """
    from importlib.resources import files

    import numpy as np
    import soundfile

    from bss import ICA, metrics, simulate
    from bss.audio.files import PEAK, load, write_sources
    from bss.separation.settings import METHODS

    with publishing(output, r"mix\.wav|source_\d+\.wav", overwrite=overwrite) as folder:
        clips = [
            load(str(path))
            for path in sorted(Path(str(files("bss.audio")), "clips").glob("*.flac"))
        ]
        talkers, rate = np.hstack([clip / clip.std() for clip, _ in clips]), clips[0][1]
        X, _, mixing = simulate.mix(talkers, seed=0)
        soundfile.write(folder / "mix.wav", PEAK * X / np.abs(X).max(), rate)
        print(f"{'method':18}{'Amari index':>12}{'SIR, dB':>10}{'seconds':>10}")
        for method in reversed(METHODS):
            start = time.perf_counter()
            model = ICA(method=method).fit(X)
            seconds = time.perf_counter() - start
            amari = metrics.amari_index(model.components_, mixing)
            sir = metrics.sir(model.components_, mixing).mean()
            print(f"{method:18}{amari:12.5f}{sir:10.1f}{seconds:10.2f}")
        write_sources(folder, model.transform(X), rate)
    print(f"Wrote {output}")
