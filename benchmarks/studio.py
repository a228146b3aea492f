"""Speech as people record it: real voices, in simulated rooms."""

import io
from typing import NamedTuple

import numpy as np
import pyroomacoustics as pra
import soundfile
from scipy.signal import correlate, fftconvolve

from benchmarks.tools import DATA

RATE = 16_000


class Scene(NamedTuple):
    x: np.ndarray  # samples x microphones
    images: np.ndarray  # talkers x samples x microphones
    goal: float  # dB of SDR
    noisy: bool = False  # whether one more track may follow the talkers', for the noise
    own_microphones: bool = False  # whether track k must be the talker at microphone k


class Studio:
    """A random room with a table in it, and readers in a random order."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.size = self.rng.uniform([5, 4.5, 2.5], [7, 5.5, 3])
        self.table = np.append(self.size[:2] / 2 + self.rng.uniform(-0.4, 0.4, 2), 0.9)
        self.rt60 = self.rng.uniform(0.2, 0.4)
        voices = [
            soundfile.read(path)[0] for path in sorted((DATA / "audio/readers").glob("*.flac"))
        ]
        self.voices = [voices[k] / voices[k].std() for k in self.rng.permutation(len(voices))]

    def together(self, n_talkers, seconds):
        return np.array([voice[: seconds * RATE] for voice in self.voices[:n_talkers]])

    def in_turns(self, turns, seconds):
        """A talker's turn lasts between two numbers of seconds, and overlaps the next a little."""
        dry, said = np.zeros((len(turns), seconds * RATE)), np.full(len(turns), RATE)
        start = k = 0
        while (n := min(int(self.rng.uniform(*turns[k]) * RATE), dry.shape[1] - start)) > RATE // 2:
            fade = np.minimum(1, np.minimum(np.arange(n), np.arange(n)[::-1]) / 400)
            dry[k, start : start + n] = fade * self.voices[k].take(
                said[k] + np.arange(n), mode="wrap"
            )
            said[k] += n
            start, k = start + n - RATE // 5, (k + 1) % len(turns)
        return dry

    def seats(self, degrees, metres=(0.6, 1.2)):
        angles = np.radians(degrees + self.rng.uniform(-10, 10, len(degrees)))
        far = self.rng.uniform(*metres, len(angles))
        return self.table + np.column_stack(
            [far * np.cos(angles), far * np.sin(angles), 0.3 + 0 * far]
        )

    def recorder(self, n_microphones):
        angles = 2 * np.pi * np.arange(n_microphones) / n_microphones
        ring = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
        return self.table + self.rng.choice([0.01, 0.025, 0.05, 0.08]) * ring

    def play(self, dry, seats, microphones):
        absorption, order = pra.inverse_sabine(self.rt60, self.size)
        room = pra.ShoeBox(
            self.size, fs=RATE, materials=pra.Material(absorption), max_order=min(order, 30)
        )
        room.add_microphone_array(microphones.T)
        for seat in seats:
            room.add_source(seat)
        room.compute_rir()
        heard = [[fftconvolve(s, h[k])[: len(s)] for h in room.rir] for k, s in enumerate(dry)]
        return np.transpose(heard, (0, 2, 1))

    def scene(self, images, goal, noise=None, **flags):
        x = images.sum(axis=0) + (0 if noise is None else noise)
        x = x + 10 ** (-50 / 20) * x.std() * self.rng.standard_normal(x.shape)
        gain = 0.9 / np.abs(x).max()
        return Scene(gain * x, gain * images, goal, noise is not None, **flags)


def interview(s):
    """A stereo recorder between two people."""
    return s.scene(s.play(s.in_turns([(3, 9)] * 2, 30), s.seats([40, 140]), s.recorder(2)), 18)


def compressed(s):
    """The same, talking at once, as an MP3 of about 64 kb/s."""
    scene = s.scene(s.play(s.together(2, 15), s.seats([40, 140]), s.recorder(2)), 5)
    file = io.BytesIO()
    soundfile.write(
        file, scene.x, RATE, format="MP3", compression_level=0.6, bitrate_mode="CONSTANT"
    )
    decoded = soundfile.read(io.BytesIO(file.getvalue()))[0]
    delay = correlate(decoded[:, 0], scene.x[:, 0])[len(scene.x) - 1 :].argmax()
    return scene._replace(x=decoded[delay : delay + len(scene.x)])


def spare_microphones(s):
    """Two people and an array of four."""
    return s.scene(s.play(s.in_turns([(2, 6)] * 2, 15), s.seats([30, 120]), s.recorder(4)), 15)


def _podcast(s, turns, seconds, metres):
    seats = s.seats(np.arange(len(turns)) * 360 / len(turns), (0.6, 0.8))
    towards = (s.table - seats) / np.linalg.norm(s.table - seats, axis=1, keepdims=True)
    images = s.play(s.in_turns(turns, seconds), seats, seats + metres * towards)
    return s.scene(images * s.rng.uniform(0.7, 1.4, len(turns)), 18, own_microphones=True)


def two_hosts(s):
    """A microphone each, 30 cm away."""
    return _podcast(s, [(3, 9)] * 2, 40, 0.3)


def quiet_guest(s):
    """A microphone each, 12 cm away. The third person says a second or two a minute."""
    return _podcast(s, [(20, 40), (20, 40), (1, 2)], 180, 0.12)


def talker_in_noise(s):
    """One person and four microphones, with washing-up all round that is as loud as the speech."""
    microphones = s.recorder(4)
    images = s.play(s.together(1, 15), s.seats([60]), microphones)
    dishes = soundfile.read(DATA / "audio/music_noise/noise_dishes.wav")[0]
    dry = np.array([np.roll(dishes, 50_000 * k)[: 15 * RATE] for k in range(6)])
    noise = s.play(dry, s.seats(np.arange(6) * 60 + 30, (1.5, 1.8)), microphones).sum(axis=0)
    return s.scene(images, 6, noise * images.std() / noise.std())


def _change(s, seats, microphones, turns=(2, 6), seconds=60):
    dry = s.in_turns([turns] * len(seats[0]), seconds)
    late = np.arange(dry.shape[1]) > s.rng.uniform(0.5, 0.75) * dry.shape[1]
    parts = zip((dry * ~late, dry * late), seats, microphones, strict=True)
    return s.scene(sum(s.play(*part) for part in parts), 15)


def bumped_recorder(s):
    """The recorder is pushed 5 cm, some way in."""
    microphones = s.recorder(2)
    return _change(
        s, [s.seats([40, 140])] * 2, [microphones, microphones + np.array([0.03, 0.04, 0])]
    )


def changed_seat(s):
    """One of two people moves one chair along, some way in."""
    seats = s.seats([20, 140, 55])
    return _change(s, [seats[:2], seats[[2, 1]]], [s.recorder(2)] * 2)


def swapped_seats(s):
    """Two people take each other's chairs, and sit exactly as the other did."""
    seats = s.seats([40, 140])
    return _change(s, [seats, seats[::-1]], [s.recorder(2)] * 2)


def three_and_a_change(s):
    """One of three people at an array of three moves one chair along."""
    seats = s.seats([20, 140, 260, 60])
    return _change(s, [seats[:3], seats[[3, 1, 2]]], [s.recorder(3)] * 2, seconds=90)


def change_at_an_array(s):
    """One of two people moves, and an array of four could take them for a third."""
    seats = s.seats([20, 140, 55])
    return _change(s, [seats[:2], seats[[2, 1]]], [s.recorder(4)] * 2)


def monologues(s):
    """The recorder is pushed, between two people whose turns last half a minute."""
    microphones = s.recorder(2)
    pushed = [microphones, microphones + np.array([0.03, 0.04, 0])]
    return _change(s, [s.seats([40, 140])] * 2, pushed, (20, 40), 180)


def fidgeting(s, metres=0.03):
    """Two people whose heads are a few centimetres from where they were, every three seconds."""
    dry, seats, microphones = s.in_turns([(2, 6)] * 2, 60), s.seats([40, 140]), s.recorder(2)
    poses = s.rng.integers(4, size=(2, 20)).repeat(3 * RATE, axis=1)
    moved = seats + s.rng.normal(0, metres, (4, 2, 3))
    return s.scene(sum(s.play(dry * (poses == k), moved[k], microphones) for k in range(4)), 10)


def panel(s):
    """Five people with a microphone each, 20 cm away. The last says little."""
    return _podcast(s, [(5, 15)] * 4 + [(1, 2)], 120, 0.2)


def call(s):
    """A call is recorded on the second track, and its loudspeaker bleeds into the microphone."""
    dry, seats = s.in_turns([(3, 9)] * 2, 40), s.seats([0, 150], (0.5, 0.6))
    microphone = s.play(dry, seats, 0.6 * seats[:1] + 0.4 * s.table)
    line = microphone[0].std() * dry * [[0], [1]]
    late = round(s.rng.uniform(0.01, 0.06) * RATE)
    microphone[1] = np.roll(microphone[1], late, axis=0)
    images = np.dstack([microphone, line])
    scene = s.scene(images, 18, own_microphones=True)
    scene.x[:, 1] = scene.images[1, :, 1]  # digital silence between the caller's turns
    return scene


SCORECARD = [
    interview,
    compressed,
    spare_microphones,
    two_hosts,
    quiet_guest,
    talker_in_noise,
    bumped_recorder,
    changed_seat,
]
FURTHER = [
    swapped_seats,
    three_and_a_change,
    change_at_an_array,
    monologues,
    fidgeting,
    panel,
    call,
]
