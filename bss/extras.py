"""The parts that a plain install leaves out, and what to tell whoever needs one."""

from importlib.util import find_spec

from bss.errors import InputError

# For each extra in pyproject.toml: what it is for, and the modules that it brings.
EXTRAS = {
    "dask": ("A Dask scheduler", "dask distributed"),
    "eeg": (
        "EEG",
        "mne mne_icalabel onnxruntime edfio eeglabio h5py pybv pymatreader matplotlib "
        "mne_bids curryreader defusedxml mffpy pyxdf",
    ),
    "media": ("Sound in M4A, AAC, WMA and video files", "av"),
    "plots": ("Plotting", "matplotlib"),
}


class MissingExtraError(InputError, ImportError):
    """The work needs packages that are not installed."""


def require(extra: str) -> None:
    """Refuse unless all of an extra is installed, since half of it could give a worse result."""
    purpose, modules = EXTRAS[extra]
    if not all(map(find_spec, modules.split())):
        raise MissingExtraError(
            f'{purpose} needs the [{extra}] extra. Run: pip install "bss-toolkit[{extra}]"'
        )
