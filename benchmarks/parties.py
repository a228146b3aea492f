"""Awkward parties, for counting talkers: cheap microphones, tables, noise, turns and music.

`party` returns ``mixture[samples, microphones]`` and ``references[samples, sources]`` at 16 kHz.
"""

import io
from functools import cache

import numpy as np
import pyroomacoustics as pra
import soundfile
from scipy.signal import fftconvolve

from benchmarks.scenes import RATE, _diffuse, _spread
from benchmarks.tools import DATA

MOST_REFLECTIONS = 14  # that are traced; the later echo is diffuse noise that dies away
TABLE = 0.75  # metres high
POSTURES = 3  # of a talker who fidgets


def party(
    seed,
    talkers,
    *,
    spacing=0.1,
    rt60=0.3,
    microphones=2,
    array="line",
    table=False,
    turns=False,
    fidget=0,
    snr=None,
    uneven=0,
    sounds=0,
    mp3=False,
    seconds=10,
):
    """Talkers 25 degrees apart or more, before microphones that differ in gain and phase.

    `array` is "line" (`spacing` metres apart), "xy" (two cardioids in one place, at a right angle),
    "each" (a microphone 30 cm from each talker) or "panned" (no room). A `table` adds one strong,
    early reflection. Heads stray from their seats by about `fidget` metres. Levels differ by up to
    `uneven` dB. The first `sounds` sources are music or washing-up. Diffuse noise is `snr` dB down.
    """
    rng = np.random.default_rng([4, seed, talkers])
    dry = _sources(rng, talkers, sounds, seconds * RATE)
    if turns:
        dry *= _turns(rng, *dry.shape)
    if array == "panned":
        angles = np.deg2rad(_spread(rng, talkers, 90, 12))
        images = np.stack([np.cos(angles), np.sin(angles)], axis=1)[:, None] * dry[:, :, None]
        places = np.eye(3)[:, :2]
    else:
        layout = talkers, microphones, spacing, rt60, array, table, fidget
        places, responses = _responses(rng, *layout)
        if fidget:
            dry = np.vstack([_postures(rng, len(s)) * s for s in dry])
        responses = fftconvolve(responses, _mismatch(rng, microphones)[None], axes=1)
        images = fftconvolve(dry[:, :, None], responses, axes=1)[:, : dry.shape[1]]
        images = images.reshape(talkers, -1, *images.shape[1:]).sum(axis=1)
    levels = 10 ** (-rng.uniform(0, uneven, (talkers, 1, 1)) / 20)
    images *= levels / images.std(axis=(1, 2), keepdims=True)
    x = images.sum(axis=0)
    x += 3e-3 * x.std() * rng.standard_normal(x.shape)
    if snr is not None:
        noise = _diffuse(rng, places, len(x))
        x += noise * x.std() / noise.std() * 10 ** (-snr / 20)
    gain = 0.9 / np.abs(x).max()
    return _compressed(gain * x) if mp3 else gain * x, gain * images[:, :, 0].T


@cache
def _recordings(pattern):
    return [soundfile.read(path)[0] for path in sorted((DATA / "audio").glob(pattern))]


def _sources(rng, count, sounds, n):
    voices = _recordings("readers/*.flac") + _recordings("speech/libri*.wav")
    others = _recordings("music_noise/*.wav")
    chosen = [others[k] for k in rng.permutation(len(others))[:sounds]]
    chosen += [voices[k] for k in rng.permutation(len(voices))[: count - sounds]]
    return np.stack([np.resize(np.roll(s - s.mean(), rng.integers(len(s))), n) for s in chosen])


def _turns(rng, count, n):
    """Return gains for turns of 1.5 to 4 s, which overlap by a fifth of a second."""
    gains, start, k = np.zeros((count, n)), 0, 0
    while start < n:
        stop = start + int(rng.uniform(1.5, 4) * RATE)
        gains[k] += np.interp(np.arange(n), [start, start + 400, stop - 400, stop], [0, 1, 1, 0])
        start, k = stop - RATE // 5, (k + 1) % count
    return gains


def _postures(rng, n):
    """Return gains for postures that are held for 1 to 3 s, and take 0.3 s to change."""
    changes = np.cumsum(rng.uniform(1, 3, n // RATE + 1))
    held = np.eye(POSTURES)[rng.integers(POSTURES, size=len(changes) + 1)].repeat(2, axis=0)[1:-1]
    times = RATE * (changes[:, None] + [0, 0.3]).ravel()
    return np.array([np.interp(np.arange(n), times, gains) for gains in held.T])


def _responses(rng, talkers, microphones, spacing, rt60, array, table, fidget):
    """Return the microphones' places, and each talker's postures x taps x microphones."""
    size = rng.uniform([4.5, 4.0, 2.5], [7.0, 6.0, 3.0])
    centre = np.append(size[:2] / 2 + rng.uniform(-0.4, 0.4, 2), rng.uniform(0.85, 1.2))
    turn = rng.uniform(0, 2 * np.pi)

    def towards(angles):
        return np.stack([np.cos(angles + turn), np.sin(angles + turn), 0 * angles], axis=1)

    angles = np.deg2rad(20 + _spread(rng, talkers, 140, 25))
    seats = centre + rng.uniform(0.9, 1.5, (talkers, 1)) * towards(angles)
    seats[:, 2] = rng.uniform(1.1, 1.5, talkers)
    offsets = (np.arange(microphones) - (microphones - 1) / 2) * (0 if array == "xy" else spacing)
    places = centre + offsets[:, None] * towards(np.zeros(1))
    if array == "each":
        places = seats - 0.3 * towards(angles)
    if fidget:
        seats = rng.normal(seats.repeat(POSTURES, axis=0), fidget / np.sqrt(3))
    room = pra.ShoeBox(size, max_order=MOST_REFLECTIONS)
    room.add_microphone_array(places.T)
    for seat in seats:
        room.add_source(seat)
    room.image_source_model()
    reflection = np.sqrt(1 - min(pra.inverse_sabine(max(rt60, 0.15), size)[0], 0.9))
    responses, taps = [], int(rt60 * RATE)
    for seat, source in zip(seats, room.sources, strict=True):
        origins, gains = source.images.T, reflection**source.orders
        if table:
            origins = np.vstack([origins, [*seat[:2], 2 * TABLE - seat[2]]])
            gains = np.append(gains, 0.8)
        facing = towards(np.deg2rad([45, 135])) if array == "xy" else [None] * microphones
        ears = zip(places, facing, strict=True)
        early = [_arrivals(origins - place, gains, way, taps) for place, way in ears]
        responses.append(_with_tail(rng, np.stack(early, axis=1), places, facing[0], rt60))
    return places.T, np.array(responses)


def _arrivals(paths, gains, facing, taps, oversampling=32):
    distances = np.linalg.norm(paths, axis=1)
    gains = gains / distances * (1 if facing is None else (1 + paths @ facing / distances) / 2)
    times = np.round((distances / 343 * RATE + 20) * oversampling).astype(int)
    pulses = np.bincount(times, gains, taps * oversampling)[: taps * oversampling]
    high_pass = 1 - 1 / (1 + 1j * np.fft.rfftfreq(taps, 1 / RATE) / 60)
    return np.fft.irfft(np.fft.rfft(pulses)[: len(high_pass)] * high_pass, taps)


def _with_tail(rng, response, places, facing, rt60, start=1200):
    """Replace what comes after 75 ms by diffuse noise that goes on from its level."""
    noise = np.diff(_diffuse(rng, places.T, len(response) + 1), axis=0)
    if facing is not None:  # crossed cardioids have a coherence of 0.75 in a diffuse field
        noise = rng.standard_normal(noise.shape) @ np.linalg.cholesky([[1, 0.75], [0.75, 1]]).T
    noise = _whitened(noise) * 1e-3 ** (np.arange(len(noise))[:, None] / (rt60 * RATE))
    before = slice(start - 400, start)
    response[start:] = noise[start:] * response[before].std() / noise[before].std()
    return response


def _whitened(noise):
    spectra = np.fft.rfft(noise, axis=0)
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True)
    return np.fft.irfft(spectra, len(noise), axis=0)


def _mismatch(rng, microphones):
    """Return short filters, taps x microphones, that differ by a few decibels and degrees."""
    taps = 0.06 * rng.standard_normal((12, microphones)) * 0.8 ** np.arange(12)[:, None]
    taps[0] = 1
    return taps * 10 ** (rng.uniform(-2, 2, microphones) / 20)


def _compressed(x):
    """Return x after an MP3 of about 64 kb/s."""
    file = io.BytesIO()
    soundfile.write(file, x, RATE, format="MP3", compression_level=0.6, bitrate_mode="CONSTANT")
    decoded = soundfile.read(io.BytesIO(file.getvalue()))[0]
    delay = fftconvolve(decoded[:, 0], x[::-1, 0])[len(x) - 1 :].argmax()
    return decoded[delay : delay + len(x)]
