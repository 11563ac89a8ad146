"""Files as people save them, read with no options: the clean tree, or a message with the cause."""

import io

import pandas as pd
import polars as pl
import pyarrow.csv
import pytest
from support import shared_tables

import treerules as tr

READERS = {"pandas": pd.read_csv, "polars": pl.read_csv, "pyarrow": pyarrow.csv.read_csv}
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
    *names, last = table.column_names if reader == "pyarrow" else table.columns
    if reader == "pyarrow":
        return tr.build(table.select(range(len(names) or 1)), table.column(len(names)))
    return tr.build(table[names or [last]], table[last])


SAVED = {
    "byte order mark": (lambda f: "\ufeff" + csv(f), None),
    "windows lines": (lambda f: csv(f, lineterminator="\r\n"), None),
    "semicolons": (lambda f: csv(f, sep=";"), "separator"),
    "tabs": (lambda f: csv(f, sep="\t"), "separator"),
    "decimal commas": (lambda f: csv(f, decimal=","), "decimal"),
    "thousands": (lambda f: edited(f, "body_mass_g", "{:,.0f}".format), "thousands"),
    "title row": (lambda f: "Penguins,,,,,,,\n" + csv(f), "title|duplicate"),
    "no header": (lambda f: csv(f, header=False), "no header"),
    "repeated header": (lambda f: csv(f[:50]) + csv(f[50:]), "repeats the column names"),
    "empty rows": (lambda f: csv(f) + ",,,,,,,\n" * 2, "empty"),
    "row numbers": (lambda f: csv(f, index=True), "row numbers"),
    "question marks": (lambda f: csv(f, na_rep="?"), r"'\?' missing"),
    "stray spaces": (lambda f: edited(f, "island", "{} ".format, 9), None),
    "other case": (lambda f: edited(f, "sex", str.upper, 9), None),
    "other case in the target": (lambda f: edited(f, "species", str.lower, 9), None),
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
        ("adult-train.csv", "no header"),
        ("winequality-red.csv", "separator"),
    ],
)
def test_files_as_they_are_published(reader, name, cause):
    with pytest.raises(tr.DataError, match=cause):
        build(reader, shared_tables.folder() / "raw" / name)


def test_padded_adult_gives_the_tree_of_the_clean_table():
    def tree(**options):
        X = pd.read_csv(shared_tables.folder() / "raw" / "adult-train.csv", header=None, **options)
        return tr.fit(X, X.pop(14))

    assert tree() == tree(skipinitialspace=True)


def test_telco_gives_the_same_rules_with_its_identifier():
    X = pd.read_csv(shared_tables.folder() / "raw" / "Telco-Customer-Churn.csv", na_values=" ")
    y = X.pop("Churn")
    for learn in (tr.fit, tr.fit_rules):
        tree = learn(X, y)
        assert tree.root == learn(X.drop(columns="customerID"), y).root
        assert "Left out as an identifier: customerID" in tr.to_text(tree)
        assert X["customerID"][0] not in tr.to_json(tree)
