"""Findings, measured on Arena-Hard's prompts, answers and judgments (Li, Chiang and colleagues).

    .venv/bin/python -m benchmarks.findings errors FOLDER [--runs 200]
    .venv/bin/python -m benchmarks.findings published FOLDER
    .venv/bin/python -m benchmarks.findings speed FOLDER

FOLDER holds `v0.1/` and `v2.0/` of lmarena/arena-hard-auto's data.
"""

import argparse
from pathlib import Path

from benchmarks.findings import errors, installed
from judging.findings.topics import model_files

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("what", choices=["errors", "published", "speed"])
parser.add_argument("folder", type=Path)
parser.add_argument("--runs", type=int, default=200)
given = parser.parse_args()
model_files.install()
if given.what == "errors":
    errors.measure(given.folder, given.runs)
else:
    getattr(installed, given.what)(given.folder)
