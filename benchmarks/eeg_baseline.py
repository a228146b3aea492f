"""Today's usual pipeline: notch, MNE, Picard, and ICLabel above 0.8.

As a script: `python -m benchmarks.eeg_baseline IN.edf FOLDER`.
"""

import os
import sys
import warnings
from pathlib import Path

import mne
import numpy as np
from mne_icalabel import label_components

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # before ICLabel first runs


def fit(raw, hum=50):
    """Return the ICA, with its artifacts excluded, and the copy that it was fitted on."""
    nyquist = raw.info["sfreq"] / 2
    copy = raw.copy().pick("eeg").notch_filter(hum)
    copy.filter(1, 100 if nyquist > 100 else None).set_eeg_reference("average")
    ica = mne.preprocessing.ICA(
        len(copy.ch_names) - 1,
        method="picard",
        fit_params={"ortho": False, "extended": True},
        random_state=0,
    ).fit(copy)
    found = label_components(copy, ica, "iclabel")
    artifact = ~np.isin(found["labels"], ["brain", "other"])
    ica.exclude = np.flatnonzero(artifact & (found["y_pred_proba"] > 0.8)).tolist()
    return ica, copy


def apply(ica, raw, hum=50):
    return ica.apply(raw.copy().notch_filter(hum).set_eeg_reference("average"))


def main(path, folder):
    raw = mne.io.read_raw_edf(path, preload=True).rename_channels(lambda name: name.strip("."))
    raw.set_montage("colin27_1005", match_case=False)
    ica, copy = fit(raw, hum=60)
    apply(ica, raw, hum=60).export(folder / path.name, overwrite=True)
    report = mne.Report()
    report.add_ica(ica, "ICA", inst=copy, picks=ica.exclude)
    report.save(folder / "report.html", open_browser=False, overwrite=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    mne.set_log_level("error")
    main(*map(Path, sys.argv[1:]))
