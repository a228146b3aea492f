from .eeg import eeg_report as eeg_report
from .plots import plot_convergence as plot_convergence
from .plots import plot_gain as plot_gain
from .plots import plot_sources as plot_sources
