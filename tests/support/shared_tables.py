"""Public tables that are too large to keep here. $TREERULES_TABLES names their folder."""

import os
from functools import cache
from pathlib import Path

import pytest


def folder():
    return Path(os.environ.get("TREERULES_TABLES") or pytest.skip("TREERULES_TABLES is not set"))


@cache
def tables():
    from benchmarks.protocol import read_tables

    found = list(read_tables(folder()))
    assert found, "a loop over no tables would test nothing"
    return found


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
