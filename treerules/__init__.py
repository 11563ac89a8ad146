"""Small decision trees as rules that people can read, review and ship. One tree, one answer.

>>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
>>> predict_one(tree, {"age": 70})
'yes'
"""

from importlib import import_module
from typing import TYPE_CHECKING

from treerules import sklearn as sklearn
from treerules.errors import (
    DataError,
    ExportError,
    InvalidTreeError,
    MissingExtraError,
    OptionError,
    TreeRulesError,
    WrongTypeError,
)
from treerules.model.nodes import Branch, Leaf, Override
from treerules.model.schema import Feature, Schema
from treerules.model.splits import InSet, IsMissing, Threshold
from treerules.model.summaries import ClassCounts, Moments
from treerules.model.traversal import fold, walk
from treerules.model.tree import Tree

if TYPE_CHECKING:
    from treerules.editing import collapse, node_at, override, refit, split_at
    from treerules.explaining import Explanation, Rule, Rules, explain, feature_importance, rules
    from treerules.export.c import to_c
    from treerules.export.diagram.graph import to_graphviz
    from treerules.export.diagram.render import render
    from treerules.export.javascript import to_javascript
    from treerules.export.json_reading import from_json
    from treerules.export.json_writing import to_json
    from treerules.export.plot import plot_curve
    from treerules.export.python import to_python
    from treerules.export.sql import to_sql
    from treerules.export.text import to_text
    from treerules.growing.build import build
    from treerules.pruning.budget import prune_to_leaves
    from treerules.pruning.collapsing import simplify
    from treerules.pruning.cost_complexity import prune_cost_complexity
    from treerules.pruning.curve import Curve, CurvePoint, pruning_curve
    from treerules.pruning.reduced_error import prune
    from treerules.routing.predicting import apply, predict, predict_one, predict_proba
    from treerules.routing.scoring import error
    from treerules.selection.fit import cross_validate, fit
    from treerules.sklearn.importing import from_sklearn
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)


# These load on first use, so a program that only predicts never pays for growing or exporting.
_NAMES_BY_MODULE = {
    "editing": "collapse node_at override refit split_at",
    "explaining": "Explanation Rule Rules explain feature_importance rules",
    "export.c": "to_c",
    "export.diagram.graph": "to_graphviz",
    "export.diagram.render": "render",
    "export.javascript": "to_javascript",
    "export.json_reading": "from_json",
    "export.json_writing": "to_json",
    "export.plot": "plot_curve",
    "export.python": "to_python",
    "export.sql": "to_sql",
    "export.text": "to_text",
    "growing.build": "build",
    "pruning.budget": "prune_to_leaves",
    "pruning.collapsing": "simplify",
    "pruning.cost_complexity": "prune_cost_complexity",
    "pruning.curve": "Curve CurvePoint pruning_curve",
    "pruning.reduced_error": "prune",
    "routing.predicting": "apply predict predict_one predict_proba",
    "routing.scoring": "error",
    "selection.fit": "cross_validate fit",
    "sklearn.importing": "from_sklearn",
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

__all__ = [
    "Branch",
    "ClassCounts",
    "Curve",
    "CurvePoint",
    "DataError",
    "Explanation",
    "ExportError",
    "Feature",
    "InSet",
    "InvalidTreeError",
    "IsMissing",
    "Leaf",
    "MissingExtraError",
    "Moments",
    "OptionError",
    "Override",
    "Rule",
    "Rules",
    "Schema",
    "Threshold",
    "Tree",
    "TreeRulesError",
    "WrongTypeError",
    "apply",
    "build",
    "collapse",
    "cross_validate",
    "error",
    "explain",
    "feature_importance",
    "fit",
    "fold",
    "from_json",
    "from_sklearn",
    "node_at",
    "override",
    "plot_curve",
    "predict",
    "predict_one",
    "predict_proba",
    "prune",
    "prune_cost_complexity",
    "prune_to_leaves",
    "pruning_curve",
    "refit",
    "render",
    "rules",
    "simplify",
    "split_at",
    "to_c",
    "to_graphviz",
    "to_javascript",
    "to_json",
    "to_python",
    "to_sql",
    "to_text",
    "walk",
]
