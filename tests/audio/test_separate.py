import numpy as np
import pytest
import soxr
from scipy import signal

from bss import InputError, SeparationWarning, audio, metrics
from bss.audio.io.tracks import InMemory, filtered

RATE = 16_000


def sdr(result, references):
    return metrics.bss_eval(result.sources, references).sdr.min()


def test_a_desk_mixture_comes_apart_almost_exactly(desk):
    result = audio.separate(np.round(desk.x * 2**15).astype(np.int16), RATE)
    assert (result.model, result.quality) == ("instantaneous", "good")
    assert metrics.sir_from_signals(result.sources, desk.references).mean() > 70
    levels = np.sort(desk.references.std(axis=0))[::-1]
    np.testing.assert_allclose(result.sources.std(axis=0) / 2**15, levels, rtol=0.01)


def test_a_room_comes_apart_into_sources_that_add_up_to_microphone_one(party):
    x = party.x.copy()
    result = audio.separate(x, RATE)
    assert (result.model, result.quality, result.microphones) == ("room", "good", [0, 0])
    assert sdr(result, party.references) > 16
    np.testing.assert_allclose(result.sources.sum(axis=1), x[:, 0] - x[:, 0].mean(), atol=1e-4)
    assert np.array_equal(x, party.x)
    assert np.array_equal(audio.separate(x, RATE).sources, result.sources)


@pytest.mark.parametrize("rate", [8000, 44_100, 96_000])
def test_any_rate(party, rate):
    sources = audio.separate(soxr.resample(party.x, RATE, rate), rate).sources
    assert len(sources) == 10 * rate
    narrow = soxr.resample(sources, rate, 8000), soxr.resample(party.references, RATE, 8000)
    assert metrics.bss_eval(*narrow).sdr.min() > 15


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_level_and_offset_do_not_matter(party, scale):
    assert sdr(audio.separate(scale * (party.x + 0.3), RATE), party.references) > 16


def test_spare_microphones_are_used_and_not_counted_as_sources(talkers):
    gains = []
    for seed in range(5):
        mixture = audio.mix(
            talkers[:, :2], audio.room_responses(2, 4, RATE, seed=seed), noise_db=-60
        )
        four, two = audio.separate(mixture.x, RATE), audio.separate(mixture.x[:, [0, 2]], RATE)
        assert four.sources.shape[1] == 2
        gains.append(sdr(four, mixture.references) - sdr(two, mixture.references))
    assert np.mean(gains) > 1.2  # 2.4 dB is usual, and one room's differs from it by 1.1


@pytest.mark.parametrize("n_sources", [None, 2])
def test_spare_channels_of_a_noisy_desk(talkers, n_sources):
    mixture = audio.mix(talkers[:64_000, :2], n_channels=5, noise_db=-40)
    result = audio.separate(mixture.x, RATE, n_sources)
    assert result.sources.shape[1] == 2
    assert metrics.sir_from_signals(result.sources, mixture.references).min() > 40


def test_fewer_sources_than_there_are_gives_the_loudest(desk):
    result = audio.separate(desk.x, RATE, 1)
    assert np.nanmax(metrics.sir_from_signals(result.sources, desk.references)) > 60


def test_faint_late_bleed_is_removed_and_each_talker_keeps_their_microphone(talkers):
    S = talkers[:, :2]
    x = S + 0.05 * np.pad(S[:-90, ::-1], ((90, 0), (0, 0)))
    result = audio.separate(x, RATE)
    assert (result.model, sorted(result.microphones)) == ("room", [0, 1])
    assert metrics.bss_eval(result.sources, S).sir.min() > 36


def test_a_dead_channel_a_copy_and_digital_silence_are_handled(party):
    x = np.pad(np.c_[np.zeros(len(party.x)), party.x, party.x[:, 1]], ((100_000, 50_000), (0, 0)))
    with pytest.warns(SeparationWarning, match="Channel 1 is silent"):
        result = audio.separate(x, RATE)
    assert result.microphones == [1, 1]
    assert metrics.bss_eval(result.sources[100_000:-50_000], party.references).sdr.min() > 16


def test_a_microphone_that_dies_does_not_spoil_the_rest(party):
    x = party.x.copy()
    x[7 * RATE :, 1] = 0
    with pytest.warns(SeparationWarning) as caught:
        result = audio.separate(x, RATE)
    assert "Channel 2 drops out" in str(caught[0].message)
    (_, end, early), (_, _, late) = result.stretches
    assert (round(end), early, late) == (7, "good", "poor")
    sources = result.sources
    assert metrics.bss_eval(sources[: 6 * RATE], party.references[: 6 * RATE]).sdr.min() > 14


def test_a_quiet_first_microphone_is_still_the_reference(party):
    assert audio.separate(party.x * [0.15, 1], RATE).microphones == [0, 0]


def test_channel_noise_does_not_bias_a_desk_mixture(talkers):
    mixture = audio.mix(talkers, noise_db=-30)
    sources = audio.separate(mixture.x, RATE).sources
    assert metrics.sir_from_signals(sources, mixture.references).mean() > 50


def test_steady_noises_are_separated_by_their_histograms():
    mixture = audio.mix(np.random.default_rng(0).laplace(size=(40_000, 2)))
    result = audio.separate(mixture.x, RATE)
    assert (result.method, result.quality) == ("natural-gradient", "good")
    assert metrics.sir_from_signals(result.sources, mixture.references).min() > 30


def test_a_talker_who_speaks_once_in_a_long_recording_is_found(talkers):
    S = np.tile(talkers[:, :2], (30, 1))
    S[: 128 * RATE, 1] = S[136 * RATE :, 1] = 0
    mixture = audio.mix(S, noise_db=-70)
    sources = audio.separate(mixture.x, RATE).sources
    assert metrics.sir_from_signals(sources, mixture.references).min() > 40


def test_poor_separation_is_called_poor(talkers):
    crowd = audio.mix(talkers, audio.room_responses(3, 2, RATE, rt60=0.4)).x
    noises = np.random.default_rng(0).standard_normal((40_000, 2)) @ [[1, 0.5], [0.4, 1]]
    for x in crowd, noises:
        with pytest.warns(SeparationWarning, match="poor"):
            assert audio.separate(x, RATE, 2).quality == "poor"


def test_bad_input_names_its_cause(party):
    x = party.x
    for samples, options, cause in [
        (x[:, :1], {}, "mono"),
        (x[:, [0, 0]], {}, "identical"),
        (np.round(x[:, :1] * [2e4, -7e3]), {}, "identical"),
        (x * [1, 0], {}, "Only channel 1"),
        (0 * x, {}, "silent"),
        (x, {"n_sources": 9}, "9 sources"),
        (x, {"n_sources": 3, "method": "anica"}, "a channel for each"),
        (x, {"n_sources": 0}, "whole number"),
        (x[:3000], {}, "too short"),
        (np.pad(x[8000:11000], ((0, 50_000), (0, 0))), {}, "too short"),
        (x[:14_000], {"model": "room"}, "too short"),
        (x.T, {}, "samples x channels"),
        (np.r_[x, [[0, np.nan]]], {}, "NaN"),
        (x, {"rate": 0}, "rate"),
        (x, {"model": "hall"}, "model"),
        (x, {"model": "room", "method": "anica"}, "instantaneous"),
    ]:
        with pytest.raises(InputError, match=cause):
            audio.separate(samples, **{"rate": RATE} | options)


def test_filtering_by_blocks_is_convolution():
    rng = np.random.default_rng(0)
    x, taps = rng.standard_normal((2, 1000)), rng.standard_normal((1, 2, 32))
    expected = sum(np.convolve(c, h)[16:1016] for c, h in zip(x, taps[0], strict=True))
    found = np.hstack(list(filtered(InMemory(x), taps)))
    np.testing.assert_allclose(found[0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("rate", "pitches"),
    [(44_100, (7980, 4790)), (48_000, (8000, 4000)), (48_000, (14_000, 10_000))],
)
def test_high_and_periodic_tones_at_16_bits(rate, pitches):
    tones = np.sin(2 * np.pi * np.outer(np.arange(5 * rate) / rate, pitches))
    found = audio.separate(np.round(9830 * tones @ [[-0.86, -0.85], [-0.63, 1]]) / 32768, rate)
    gains = np.sort(np.abs(np.linalg.lstsq(tones, found.sources)[0]), axis=1)
    assert (found.model, found.quality) == ("instantaneous", "good")
    assert (gains[:, 1] > 100 * gains[:, 0]).all()


def test_a_hum_that_two_talkers_share_is_no_room(talkers):
    phases = 2 * np.pi * 60 * np.arange(len(talkers))[:, None] / RATE + [0, 1]
    humming = talkers[:, :2] / talkers[:, :2].std(axis=0) + 0.03 * np.sin(phases)
    assert audio.separate(audio.mix(humming, seed=1).x, RATE).model == "instantaneous"


@pytest.mark.parametrize("seed", range(3))
def test_many_spare_channels_add_no_source(talkers, seed):
    mixture = audio.mix(talkers[:64_000], n_channels=8, noise_db=-40, seed=seed)
    assert audio.separate(mixture.x, RATE).sources.shape[1] == 3


@pytest.mark.parametrize("noise_db", [-60, -40, -20])
@pytest.mark.parametrize("seed", range(4))
def test_one_spare_channel_adds_no_source(talkers, noise_db, seed):
    mixture = audio.mix(talkers[:64_000, :2], n_channels=3, noise_db=noise_db, seed=seed)
    sources = audio.separate(mixture.x, RATE).sources
    assert sources.shape[1] == 2
    assert metrics.sir_from_signals(sources, mixture.references).mean() > 15 - noise_db


@pytest.mark.parametrize("seed", range(3))
def test_a_steady_noise_is_a_source_and_spoils_no_talker(talkers, seed):
    noise = np.random.default_rng(seed).standard_normal(len(talkers))
    mixture = audio.mix(np.c_[talkers[:, :2], noise], seed=seed)
    sirs = metrics.sir_from_signals(audio.separate(mixture.x, RATE).sources, mixture.references)
    assert sirs[:2].min() > 65
    assert sirs[2] > 40


# Of twenty rooms, two talkers are counted rightly in 16, and three in all.
@pytest.mark.filterwarnings("ignore::bss.SeparationWarning")
@pytest.mark.parametrize(("count", "n_rooms", "least"), [(2, 10, 6), (3, 4, 3)])
def test_a_loud_echo_is_seldom_taken_for_a_talker(talkers, count, n_rooms, least):
    counts = []
    for seed in range(n_rooms):
        responses = audio.room_responses(count, 3, RATE, rt60=0.5, seed=seed)
        x = audio.mix(talkers[:96_000, :count], responses).x
        counts.append(audio.separate(x, RATE).sources.shape[1])
    assert counts.count(count) >= least


def test_a_single_click_is_a_source(talkers):
    S = np.c_[talkers[:, 0], np.arange(len(talkers)) == 70_001]
    sources = audio.separate(np.round(S @ [[2e4, 1e4], [-9e3, 8e3]]), RATE).sources
    assert metrics.sir_from_signals(sources, S)[0] > 60


def test_the_seed_moves_only_an_ica_method(desk):
    def sources(**options):
        return audio.separate(desk.x, RATE, **options).sources

    assert np.array_equal(sources(), sources(seed=1))
    assert np.array_equal(sources(method="fastica"), sources(method="fastica", seed=0))
    assert not np.array_equal(sources(method="fastica"), sources(method="fastica", seed=1))


FAULTS = {
    "drift": lambda x, t: x + (t - 5) * [0.1, -0.05],
    "a step in the offset": lambda x, t: x + (t > 0.5) * [0.4, -0.2],
    "rumble": lambda x, t: x + 0.3 * np.sin(2 * np.pi * t * [3, 7]),
    "a pop": lambda x, t: np.where(t == 0.25, [100, 0], x),
}


@pytest.mark.filterwarnings("ignore::bss.SeparationWarning")  # the fault itself is not separated
@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_does_not_mislead_the_fit(talkers, fault):
    high_pass = signal.butter(4, 60, "highpass", fs=RATE, output="sos")

    def sir(responses=None):
        mixture = audio.mix(talkers[:, :2], responses, noise_db=-60 if responses else None)
        x = fault(mixture.x, np.c_[: len(talkers)] / RATE)
        pair = audio.separate(x, RATE).sources, mixture.references
        audible = (signal.sosfiltfilt(high_pass, part[RATE:], axis=0) for part in pair)
        return metrics.bss_eval(*audible, taps=32).sir.min()

    assert sir() > 55
    assert sum(sir(audio.room_responses(2, 2, RATE, seed=seed)) > 20 for seed in range(4)) >= 3


def test_a_slow_wave_can_still_be_a_source(talkers):
    S = np.c_[talkers[:, 0], np.sin(2 * np.pi * 5 * np.arange(len(talkers)) / RATE)]
    sources = audio.separate(audio.mix(S, noise_db=-60).x, RATE).sources
    assert metrics.sir_from_signals(sources, S).min() > 40


@pytest.mark.filterwarnings("ignore::bss.SeparationWarning")  # a second is too little to fit
@pytest.mark.parametrize("length", [16_077, 32_000, 50_000])
def test_a_loop_is_no_room_unless_it_was_in_one(talkers, party, length):
    for x, model in (audio.mix(talkers[:, :2]).x, "instantaneous"), (party.x, "room"):
        assert audio.separate(np.tile(x[RATE : RATE + length], (6, 1)), RATE).model == model


def test_digital_silence_around_a_desk_mixture_is_no_room(desk):
    result = audio.separate(np.pad(desk.x + 0.01, ((100_000, 50_000), (0, 0))), RATE)
    assert (result.model, result.quality) == ("instantaneous", "good")


def test_one_matrix_for_a_room_is_called_poor(talkers):
    x = audio.mix(talkers, audio.room_responses(3, 8, RATE), noise_db=-50).x
    with pytest.warns(SeparationWarning, match="poor"):
        audio.separate(np.tile(x, (2, 1)), RATE, 3, model="instantaneous")
