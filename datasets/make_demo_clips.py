"""Synthesise the three speech clips that `bss demo` mixes.

Needs `pip install piper-tts huggingface_hub soxr`, and downloads the voices from
https://huggingface.co/rhasspy/piper-voices. Synthesis is random, so each run gives other clips.
"""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

RATE, SECONDS = 16_000, 10
FOLDER = Path(__file__).parents[1] / "bss" / "audio" / "clips"
SPEECHES = {
    "en_US-ljspeech-medium": (
        "The ferry was late again this morning, so I walked along the harbour wall and counted "
        "the fishing boats. There were eleven, and every one of them needed a coat of paint."
    ),
    "en_US-john-medium": (
        "Warm the oven before you start. Chop two onions, add a spoon of mustard, and leave the "
        "pan alone until the whole kitchen smells of supper."
    ),
    "en_GB-cori-high": (
        "On a clear night in January you can see Jupiter just above the church roof. Borrow a "
        "pair of binoculars, keep very still, and four small moons appear."
    ),
}


def speak(name: str, text: str) -> np.ndarray:
    locale, speaker, quality = name.split("-")
    path = f"en/{locale}/{speaker}/{quality}/{name}.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", path + end) for end in ("", ".json"))
    voice = PiperVoice.load(model, config)
    pause = np.zeros(voice.config.sample_rate // 5)
    parts = [part for chunk in voice.synthesize(text) for part in (chunk.audio_float_array, pause)]
    return soxr.resample(np.concatenate(parts), voice.config.sample_rate, RATE)


if __name__ == "__main__":
    for name, text in SPEECHES.items():
        speech = speak(name, text)
        print(f"{name}: {len(speech) / RATE:.1f} s")
        clip = np.pad(speech, (0, SECONDS * RATE))[: SECONDS * RATE]
        soundfile.write(FOLDER / f"{name}.flac", 0.8 * clip / np.abs(clip).max(), RATE)
