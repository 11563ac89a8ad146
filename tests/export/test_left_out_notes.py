"""Every output names the columns that were left out."""

import numpy as np
import pytest
from support.engines import ENGINES
from support.jobs import Job

import treerules as tr

N = 400
ROWS, SORTED = np.arange(N), np.arange(N) >= 200


def with_columns_left_out(name):
    X = {name: [f"C-{row}" for row in ROWS], "household": ROWS // 2, "x": ROWS % 7}
    return tr.fit(X, ROWS % 7 > 2, groups="household")


def test_what_is_left_out_is_named_in_every_output():
    tree = with_columns_left_out("ticket")
    outputs = [tr.to_text, tr.rules, tr.report, tr.to_graphviz, tr.to_excel, tr.to_c, tr.to_java]
    outputs += [tr.to_python, tr.to_javascript, tr.to_typescript]
    texts = [str(output(tree)) for output in outputs]
    texts += [tr.rules(tree)._repr_html_(), tr.report(tree)._repr_html_()]
    texts += [tr.to_sql(tree, dialect="duckdb"), str(tr.explain(tree, {"x": 1}))]
    long = tr.regrow(tr.refit(tree, {"x": ROWS}, ROWS % 2 > 0), "", {"x": ROWS}, ROWS % 2 > 0)
    texts.append(long._repr_mimebundle_()["text/plain"])
    for text in texts:
        assert "Left out as an identifier: ticket." in text.replace('"', "")
        assert "Left out as the groups: household." in text.replace('"', "")


@pytest.mark.parametrize("engine", ["python", "javascript", "c", "java", "sqlite", "excel"])
def test_the_name_of_what_is_left_out_stays_text(engine, tmp_path):
    tree = with_columns_left_out('coding: zip "*/\n\\u000a é' + "x" * 300 + "\\")
    rows = [dict.fromkeys(tree.schema.positions) | {"x": x} for x in (1.0, 5.0)]
    with ENGINES[engine](tmp_path) as run:
        assert run([Job(tree, rows, "rule")]) == [[1, 2]]
