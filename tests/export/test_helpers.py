"""The files that generated code copies its helpers from."""

import json
import re
from pathlib import Path

import pytest
from support.jobs import program, run_program

import treerules.export.code
from treerules.model.column_types import ISO_FORM
from treerules.model.values import NULL_WORDS

FOLDER = Path(treerules.export.code.__file__).parent
# Python's are read by ruff and mypy, with the rest of the source.
LINTERS = {
    "helpers.js": "tsc --allowJs --checkJs --strict --noEmit --target es2022",
    "helpers.c": "gcc -std=c99 -pedantic -Wall -Wextra -Wno-unused-function -Werror -c",
    "Helpers.java": "javac --release 17 -Xlint:all -Werror -d .",
}


@pytest.mark.parametrize("file", LINTERS)
def test_helpers_pass_their_own_linter(file, tmp_path):
    linter, *flags = LINTERS[file].split()
    assert run_program(program(linter), *flags, FOLDER / file, cwd=tmp_path) == ""


@pytest.mark.parametrize("file", ["helpers.py", "helpers.js", "Helpers.java"])
def test_helpers_know_the_same_null_words_and_dates_as_predict(file):
    source = (FOLDER / file).read_text("utf-8")
    (listed,) = re.findall(r'"na", [^])]*', source)
    assert tuple(json.loads(f"[{listed}]")) == NULL_WORDS
    assert ISO_FORM in source.replace("\\\\", "\\")
