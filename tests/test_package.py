"""The core needs only its required dependencies, and loads them only when it must."""

import subprocess
import sys

OPTIONAL = ["pandas", "polars", "pyarrow", "scipy", "sklearn", "matplotlib", "pygraphviz"]


def printed_by(script):
    return subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()


def test_plain_data_loads_no_other_library():
    script = f"""if True:
        import sys, treerules as tr
        from treerules import *
        tree = from_json(to_json(fit([[1], [2], [3]], ["a", "b", "b"])))
        predict(tree, [[1]]), to_python(tree), to_text(tree)
        print([name for name in {[*OPTIONAL, "narwhals", "graphviz"]} if name in sys.modules])
    """
    assert printed_by(script) == ["[]"]


def test_a_missing_extra_names_itself():
    script = f"""if True:
        import sys
        sys.modules.update(dict.fromkeys({OPTIONAL}))
        import treerules as tr
        curve = tr.pruning_curve(tr.build([[1], [2]], ["a", "b"]))
        for use in (lambda: tr.plot_curve(curve), lambda: tr.sklearn.TreeClassifier):
            try:
                use()
            except tr.MissingExtraError as fault:
                print(fault)
    """
    plot, sklearn = printed_by(script)
    assert "treerules[plot]" in plot
    assert "treerules[sklearn]" in sklearn


def test_a_program_that_only_predicts_loads_no_learner_or_exporter():
    script = """if True:
        import sys, treerules as tr
        tr.predict(tr.from_json(tr.to_json(tr.Tree(tr.Leaf({"a": 1})))), {"x": [1]})
        print(*[name.split(".")[1] for name in sys.modules if name.startswith("treerules.")])
    """
    loaded = set(printed_by(script)[0].split())
    assert "routing" in loaded
    assert loaded.isdisjoint({"growing", "selection", "export"})


def test_every_signature_can_be_read_without_the_extras():
    script = f"""if True:
        import inspect, sys
        sys.modules.update(dict.fromkeys({OPTIONAL}))
        import treerules as tr
        for name, each in inspect.getmembers(tr, inspect.isfunction):
            print(name, inspect.signature(each))
    """
    assert any(line.startswith("plot_curve (curve") for line in printed_by(script))


def test_a_reload_keeps_the_public_names():
    script = """if True:
        import importlib, treerules as tr
        from treerules import *
        print(*tr.__all__)
        print(*importlib.reload(tr).__all__)
    """
    before, after = printed_by(script)
    assert "fit" in before.split()
    assert after == before


def test_help_on_the_bridge_needs_no_scikit_learn():
    script = """if True:
        import sys
        sys.modules["sklearn"] = None
        import treerules as tr
        help(tr.sklearn)
    """
    assert "bridge to scikit-learn" in " ".join(printed_by(script))
