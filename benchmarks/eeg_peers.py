"""Other programs for hum, bursts and bad channels, at their defaults. Each takes and gives a Raw.

They need `pip install asrpy gedai pyprep pyzaplineplus 'numpy<2.4'`; asrpy fails with a later
NumPy. GEDAI's licence is non-commercial.
"""

import contextlib
import io

import mne


def _high_passed(raw):
    """These methods are meant for data without drift. The scores start at 1 Hz."""
    return raw.copy().filter(0.5, None)


def _with_change(raw, before, after):
    """Apply what a method did to a filtered copy, so that the filter counts as no error."""
    return mne.io.RawArray(raw.get_data() + after.get_data() - before.get_data(), raw.info)


def gedai(raw, adaptive=False):
    from gedai.gedai import AdaptiveMultibandGedai, Gedai

    model = (AdaptiveMultibandGedai if adaptive else Gedai)(engine="numpy")
    before = _high_passed(raw).set_eeg_reference("average")
    model.fit_raw(before.copy(), verbose="error")
    return _with_change(raw, before, model.transform_raw(before.copy(), verbose="error"))


def asr(raw):
    """Artifact subspace reconstruction, at the cutoff of 20 that EEGLAB uses."""
    from asrpy import ASR

    before, model = _high_passed(raw), ASR(sfreq=raw.info["sfreq"], cutoff=20)
    try:
        model.fit(before)
    except ValueError:  # it miscounts its blocks for one length of clean data in a hundred
        model.blocksize += 1
        model.fit(before)
    return _with_change(raw, before, model.transform(before))


def prep(raw):
    """PREP's search for bad channels, without RANSAC, and then MNE's splines."""
    from pyprep import NoisyChannels

    finder = NoisyChannels(raw.copy(), random_state=0)
    finder.find_all_bads(ransac=False)
    raw = raw.copy()
    raw.info["bads"] = [str(name) for name in finder.get_bads()]
    return raw.interpolate_bads()


def zapline(raw):
    from pyzaplineplus import zapline_plus

    microvolts, mains = 1e6 * raw.get_data().T, [raw.info["line_freq"]]
    with contextlib.redirect_stdout(io.StringIO()):
        cleaned = zapline_plus(microvolts, raw.info["sfreq"], noisefreqs=mains, plotResults=False)
    return mne.io.RawArray(1e-6 * cleaned[0].T, raw.info)


def notch(raw):
    mains = raw.info["line_freq"]
    return raw.copy().notch_filter([mains, 2 * mains])
