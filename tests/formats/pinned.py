"""What each released format stored. The files beside this are never regenerated.

In each database, version 2 ("trees") has replaced version 1 ("default"). From format 2 on there is
also a model named `blind`. Both have logs, whose first batch holds all the `applicants`.
"""

import gzip
from pathlib import Path

import pandas as pd

from tests.support import as_list

FORMATS = (1, 2)
MODELS = [(1, "default"), (1, "trees"), (2, "default"), (2, "trees"), (2, "blind")]


def path_of(number, name):
    return Path(__file__).parent / str(number) / name


def unpacked(number, name):
    return gzip.decompress(path_of(number, name).read_bytes())


def answers_of(number, name):
    """By column, what that release answered for the `applicants`."""
    exactly = {"falcc_probability": lambda text: float(text or "nan")}
    table = pd.read_csv(path_of(number, f"{name}-decisions.csv"), converters=exactly)
    return {column: as_list(table[column]) for column in table}
