"""Every example in the manual and the docstrings runs, and prints what it shows."""

import ast
import doctest
import re
import runpy

import pytest
from support import pages

import treerules as tr

NAMES = " ".join(pages.SECTIONS.values()).split()


@pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: page.name)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    assert pages.with_fresh_output(page) == text, "run python tests/refresh_docs.py"
    for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", text):
        assert (page.parent / target).exists()
        assert not target.endswith(".png") or (tmp_path / target.split("/")[-1]).exists()


def test_the_reference_is_current_and_whole():
    assert pages.REFERENCE.read_text("utf-8") == pages.reference(), (
        "run python tests/refresh_docs.py"
    )
    assert sorted(name for name in NAMES if "." not in name) == sorted(tr.__all__)


def test_type_checkers_see_every_public_name():
    source = (pages.ROOT / "treerules" / "__init__.py").read_text("utf-8")
    imports = [each for each in ast.parse(source).body if isinstance(each, ast.ImportFrom)]
    imported = [alias.name for each in imports for alias in each.names]
    assert sorted(imported) == sorted([*tr.__all__, "sklearn"])


@pytest.mark.parametrize("name", NAMES)
def test_docstrings(name):
    names = {each: getattr(tr, each) for each in tr.__all__}
    text = pages.public(name).__doc__
    assert text
    example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_the_quickstart_writes_rules_that_agree(penguins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tree = runpy.run_path(str(pages.ROOT / "docs" / "examples" / "quickstart.py"))["tree"]
    predict, X = runpy.run_path("penguin_rules.py")["predict"], penguins[0]
    assert list(map(predict, X.to_dict("records"))) == tr.predict(tree, X).tolist()
    assert "Gentoo" in (tmp_path / "penguins.svg").read_text("utf-8")
