"""Diagrams, drawn for real and read back from their SVG."""

import os
import re
import sys
from xml.etree import ElementTree

import pytest
from support import large_trees, shared_tables, strategies
from support.jobs import program, run_program

import treerules as tr

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(params=["dot", "render extra"])
def draw(request, tmp_path, monkeypatch):
    """A function from a tree to the lines of text on each card, by the card's id."""
    if request.param == "dot":
        program("dot")
    else:
        monkeypatch.setenv("PATH", "")

    def cards(tree, **options):
        groups = ElementTree.parse(tr.render(tree, tmp_path / "tree.svg", **options)).iter(
            f"{SVG}g"
        )
        nodes = {
            each.findtext(f"{SVG}title"): each for each in groups if each.get("class") == "node"
        }
        lines = {
            name: [text.text for text in node.iter(f"{SVG}text")] for name, node in nodes.items()
        }
        return {name: texts for name, texts in lines.items() if texts}

    return cards


def test_cards_say_their_condition_answer_and_rule(draw, loans):
    cards = draw(loans)
    assert len(cards) == 9
    assert cards["n1"][0] == "age ≤ 30"
    assert cards["n4"] == [
        "plan: free, trial",
        "or missing",
        "no",
        "20% yes · 10 rows",
        "rule 2 · 12% of rows",
    ]
    assert cards["n7"][0] == "income is missing"


def test_users_text_is_drawn_as_typed(draw):
    labels = [
        text for text in [*strategies.AWKWARD_TEXT, "]]>", "\\G", "&#1;"] if text.isprintable()
    ]
    tree = tr.build({"R&D <1>\\": range(len(labels))}, labels, task="classification")
    cards = draw(tree, max_leaves=100, title="<b>\\N").values()
    assert all(any(label in lines for lines in cards) for label in labels)
    assert sum(lines[0].startswith("R&D <1>\\ ") for lines in cards) == len(cards) - 1


def test_unprintable_and_endless_text_still_draws(draw):
    odd = ["\0\x01\ud800", "", " ", "w" * 50_000, "many words " * 5000]
    labels = [odd[0], "b", "c", *odd[3:]]
    tree = tr.build({odd[3]: odd, odd[0]: range(5)}, labels, task="classification", categorical=[0])
    tree = tr.override(tree, 1, "b", reason=odd[3] + odd[0])
    assert len(draw(tree, title=odd[3])) == 9


def test_counts_are_those_of_the_real_rows(draw):
    cards = draw(tr.build({"x": [0, 0, 0, 1]}, list("aaab"), class_weight="balanced"))
    assert ["25% b · 4 rows", "0% b · 3 rows", "100% b · 1 row"] == [
        line for n in "012" for line in cards[f"n{n}"] if "% b" in line
    ]


def test_large_trees_are_folded_and_lose_no_rule(draw):
    tree = large_trees.balanced(5000)
    for options, n_ends in [({}, 12), ({"max_depth": 2}, 4), ({"max_leaves": 40}, 40)]:
        folded = [
            line for lines in draw(tree, **options).values() for line in lines if "folded" in line
        ]
        assert len(folded) == n_ends
        assert sum(int(line.split()[0].replace(",", "")) for line in folded) == 5000
    with pytest.raises(tr.ExportError, match="max_depth"):
        tr.to_graphviz(tree, max_depth=20)


def test_a_highlighted_row_is_unfolded(draw):
    cards = draw(large_trees.balanced(5000), highlight={"x": 1234})
    assert any(lines[-1].startswith("rule 1235 ") for lines in cards.values())


def test_options_and_tooltips_reach_the_graph(loans):
    source = tr.to_graphviz(
        loans, direction="right", colors={"yes": "#123456"}, title="Loans"
    ).source
    assert all(part in source for part in ["rankdir=LR", "#123456", "Loans", "rule 2&#10;plan in"])


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("PDF", b"%PDF")])
def test_other_formats(draw, loans, tmp_path, suffix, magic):
    assert tr.render(loans, tmp_path / f"tree.{suffix}").read_bytes().startswith(magic)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_notebook_gets_a_picture(draw, loans):
    assert "<svg" in loans._repr_mimebundle_()["image/svg+xml"]


def test_with_nothing_to_draw_with(loans, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    (path := tmp_path / "tree.svg").write_text("earlier")
    with pytest.raises(tr.MissingExtraError, match=r"\[render\]"):
        tr.render(loans, path)
    assert path.read_text() == "earlier"
    assert loans._repr_mimebundle_() == {"text/plain": f"{loans!r}\n{tr.to_text(loans)}"}


def test_public_tables_draw(draw):
    for _, X, y, task in shared_tables.tables():
        tree = tr.prune(tr.build(X[::2], y[::2], task=task), X[1::2], y[1::2])
        assert len(draw(tree)) == 2 * (tree.n_leaves if tree.n_leaves <= 32 else 12) - 1


def test_a_list_is_a_ladder(draw):
    rule = tr.AllOf([tr.Interval("age", high=30), tr.Membership("plan", ["pro"])])
    cards = draw(tr.Tree(tr.Branch(rule, tr.Leaf({"yes": 5}), tr.Leaf({"no": 9}))))
    assert cards["q0"] == ["if", "age ≤ 30", "and", "plan: pro", "14 rows"]
    assert (cards["n1"][0], cards["q2"], cards["n2"][0]) == (
        "yes",
        ["otherwise", "9 rows left"],
        "no",
    )


def test_other_scripts():
    source = tr.to_graphviz(tr.build({"גיל": [-11, -9]}, ["a", "b"]), font="Noto Sans").source
    assert "\u2067גיל\u2069\u200e ≤ -10" in source
    assert 'fontname="Noto Sans"' in source


def drawn_elsewhere(label, path, font=None, **environment):
    """Graphviz finds its fonts once, so another setting needs another process."""
    tree = f"tr.build({{'x': [1, 2]}}, [{label!a}, 'b'])"
    call = f"import treerules as tr; tr.render({tree}, {str(path)!r}, font={font!r})"
    run_program(sys.executable, "-c", call, env=os.environ | environment)


only_the_extra = pytest.mark.parametrize("programs", [{}, {"PATH": ""}])
with_fontconfig = pytest.mark.skipif(sys.platform != "linux", reason="fonts are found otherwise")


@with_fontconfig
@only_the_extra
@pytest.mark.parametrize("letter", ["\U00017000", "\ua882"])
def test_a_character_that_no_font_has_is_named(tmp_path, programs, letter):
    with pytest.raises(RuntimeError, match="No installed font has the character.*font="):
        drawn_elsewhere("é" + letter, tmp_path / "tree.png", **programs)
    drawn_elsewhere("éж", tmp_path / "tree.png", "monospace", **programs)
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")


@with_fontconfig
@only_the_extra
def test_a_machine_without_fonts_is_told_what_to_install(tmp_path, programs):
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    bare = programs | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf")}
    with pytest.raises(RuntimeError, match="No font is installed.*fonts-liberation"):
        drawn_elsewhere("a", tmp_path / "tree.png", **bare)
    drawn_elsewhere("a", tmp_path / "tree.svg", **bare)
    assert [each.name for each in tmp_path.glob("tree.*")] == ["tree.svg"]


def test_the_scale_of_positive_prices_starts_at_zero():
    tree = tr.build({"x": [0] * 9 + [1]}, [1.5] * 8 + [900, 2])
    assert "on a scale from 0 to" in tr.to_graphviz(tree).source


def test_a_fresh_notebook_shows_pictures_and_tables():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    start = "import treerules as tr; tree = tr.build({'x': [1, 2]}, ['a', 'b']); tree"
    cells = [start, "tr.rules(tree)", "tr.report(tree)", "tr.plot_curve(tr.pruning_curve(tree))"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook).execute()
    shown = [set(cell.outputs[-1].data) - {"text/plain"} for cell in notebook.cells]
    assert shown == [{"image/svg+xml"}, {"text/html"}, {"text/html"}, {"image/png"}]


def statements(tree, **options):
    """The source of each card, and of the line that leads to it, by the node's path."""
    source, cards, lines = tr.to_graphviz(tree, **options).source, {}, {}
    paths = [path for path, _ in tr.walk(tree)]
    for name, text in re.findall(r"^\t(n\d+) \[(.*)", source, re.MULTILINE):
        cards[path := paths[int(name[1:])]] = text
        if line := re.search(rf"-> {name}\b.*", source):
            lines[path] = line[0]
    return cards, lines


def test_a_lines_width_goes_by_its_rows(loans):
    lines = statements(loans)[1]
    rows = {"L": 36, "LL": 6, "LR": 30, "LRL": 10, "LRR": 20, "R": 44, "RR": 40}
    widths = [float(re.search(r"penwidth=([\d.]+)", lines[path])[1]) / rows[path] for path in rows]
    assert widths == pytest.approx([widths[0]] * 7, rel=0.05)


def test_a_bar_shows_the_shares_of_the_classes(loans):
    cards = statements(loans, colors={"no": "#000001", "yes": "#000002"})[0]
    for path, share in {"": 58 / 80, "LL": 0, "LRL": 0.2, "LRR": 0.75, "RR": 1}.items():
        parts = re.findall(r'<td width="(\d+)"[^>]* bgcolor="(#\w+)"', cards[path])
        yes = sum(int(width) for width, color in parts if color == "#000002")
        assert yes / sum(int(width) for width, _ in parts) == pytest.approx(share, abs=0.01)


def test_low_and_high_means_take_their_own_colours():
    tree = tr.build({"x": [1, 2]}, [0.5, 9.5])
    cards = statements(tree, colors=["#0000FF", "#FF0000"])[0]
    assert [("#0000FF" in cards[path], "#FF0000" in cards[path]) for path in "LR"] == [
        (True, False),
        (False, True),
    ]


def test_a_highlight_picks_out_the_rows_path_and_no_more(loans):
    plain, picked = statements(loans), statements(loans, highlight=[25, "free", 1])
    cards, lines = (
        {path for path in old if old[path] != new[path]}
        for old, new in zip(plain, picked, strict=True)
    )
    assert (cards, lines) == ({"", "L", "LR", "LRL"}, {"L", "LR", "LRL"})


@pytest.mark.parametrize(
    ("y", "folded", "rules"),
    [([0.5, 1.5, 20.5, 29.5], "L", "rules 1–2"), ([0.5, 9.5, 28.5, 29.5], "R", "rules 3–4")],
)
def test_the_branch_that_explains_least_is_folded_and_names_its_rules(y, folded, rules):
    cards = statements(tr.build({"x": range(4)}, y), max_leaves=3)[0]
    assert [path for path in cards if "folded" in cards[path]] == [folded]
    assert f"{rules} · 50% of rows" in cards[folded]


def test_a_folded_picture_says_so_in_its_heading():
    tree = large_trees.balanced(132)
    assert "132 rules, folded into 12 cards" in tr.to_graphviz(tree).source
    assert "folded" not in tr.to_graphviz(tree, max_leaves=132).source


def test_the_decision_is_the_largest_thing_on_a_card():
    tree = tr.build({"x": [0] * 4 + [1] * 4}, list("bbggbggg"), positive="b")
    for path, label in (("L", "b"), ("R", "g")):
        card = statements(tr.with_cutoff(tree, 0.4))[0][path]
        texts = re.findall(r'point-size="(\d+)"[^>]*>(?:<b>)?([^<]*)', card)
        assert max(texts, key=lambda each: int(each[0]))[1] == label
