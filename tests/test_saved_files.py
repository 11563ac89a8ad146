"""Files as people save them, read with no options: the clean tree, or a message with the cause."""

import io

import pandas as pd
import polars as pl
import pytest
from support import shared_tables

import treerules as tr

READERS = {"pandas": pd.read_csv, "polars": pl.read_csv}
readers = pytest.mark.parametrize("reader", READERS)


def csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def edited(frame, column, change, every=1):
    values = frame[column].astype(object)
    values[::every] = values[::every].map(change, na_action="ignore")
    return csv(frame.assign(**{column: values}))


def build(reader, source):
    """The target is the last column, whatever it was named by the reader."""
    table = READERS[reader](source)
    *names, last = table.columns
    return tr.build(table[names or [last]], table[last])


SAVED = {
    "byte order mark": (lambda f: "\ufeff" + csv(f), None),
    "windows lines": (lambda f: csv(f, lineterminator="\r\n"), None),
    "semicolons": (lambda f: csv(f, sep=";"), "separator"),
    "tabs": (lambda f: csv(f, sep="\t"), "separator"),
    "decimal commas": (lambda f: csv(f, decimal=","), "decimal"),
    "thousands": (lambda f: edited(f, "body_mass_g", "{:,.0f}".format), "thousands"),
    "title row": (lambda f: "Penguins,,,,,,,\n" + csv(f), "title"),
    "no header": (lambda f: csv(f, header=False), "no header"),
    "repeated header": (lambda f: csv(f[:50]) + csv(f[50:]), "repeats the column names"),
    "empty rows": (lambda f: csv(f) + ",,,,,,,\n" * 2, "empty"),
    "row numbers": (lambda f: csv(f, index=True), "row numbers"),
    "question marks": (lambda f: csv(f, na_rep="?"), r"'\?' missing"),
    "stray spaces": (lambda f: edited(f, "island", "{} ".format, 9), "spaces"),
    "other case": (lambda f: edited(f, "sex", str.upper, 9), "letter case"),
    "other case in the target": (lambda f: edited(f, "species", str.lower, 9), "letter case"),
}


@readers
@pytest.mark.parametrize("way", SAVED)
def test_penguins_as_people_save_them(penguins, reader, way):
    frame, (save, cause) = pd.concat(penguins, axis=1), SAVED[way]
    source = io.BytesIO(save(frame).encode())
    if cause is None:
        assert build(reader, source).root == tr.build(*penguins).root
    else:
        with pytest.raises(tr.DataError, match=cause):
            build(reader, source)


@readers
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Telco-Customer-Churn.csv", "'customerID' looks like an identifier"),
        ("adult-train.csv", "no header|padded"),
        ("winequality-red.csv", "separator"),
    ],
)
def test_files_as_they_are_published(reader, name, cause):
    with pytest.raises(tr.DataError, match=cause):
        build(reader, shared_tables.folder() / "raw" / name)
