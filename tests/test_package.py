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
