"""Run benchmark suites and print their tables as Markdown."""

import argparse
import importlib
import platform
import warnings

SUITES = [
    "speed",
    "everyday",
    "wide",
    "counting",
    "passes",
    "resources",
    "accuracy",
    "claims",
    "amica",
    "audio",
    "conversations",
    "verdicts",
    "crowds",
    "one_talker",
    "echo",
    "intelligibility",
    "eeg",
    "brain_kept",
    "real_artifacts",
    "geometry",
    "scale",
    "device",
    "interfaces",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}")
suites = parser.parse_args().suites or SUITES
if unknown := set(suites) - set(SUITES):
    parser.error(f"no such suite: {', '.join(unknown)}")

warnings.simplefilter("ignore")
print(f"{platform.platform()}, Python {platform.python_version()}")
for suite in suites:
    try:
        module = importlib.import_module(f"benchmarks.{suite}")
    except ModuleNotFoundError as error:
        print(f"\nSkipped {suite}: it needs {error.name}. See docs/benchmarks.md.")
        continue
    print(f"\n## {suite}")
    module.main()
