"""Small decision trees as rules that people can read, review and ship. One tree, one answer.

>>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
>>> predict_one(tree, {"age": 70})
'yes'
"""

from treerules import sklearn as sklearn

# Each name loads on first use, so a program that only predicts never pays for growing or exporting.
lazy from treerules.editing.counting import refit
lazy from treerules.editing.edits import collapse, node_at, override, rename, with_cutoff
lazy from treerules.editing.policies import write_rules
lazy from treerules.editing.regrowing import best_splits, regrow, split_at
lazy from treerules.errors import (
    DataError,
    ExportError,
    InvalidTreeError,
    MissingExtraError,
    OptionError,
    TreeRulesError,
    WrongTypeError,
)
lazy from treerules.export.code.c import to_c
lazy from treerules.export.code.excel import to_excel
lazy from treerules.export.code.frame_expression import to_expression
lazy from treerules.export.code.java import to_java
lazy from treerules.export.code.javascript import to_javascript, to_typescript
lazy from treerules.export.code.python import to_python
lazy from treerules.export.code.sql import to_sql
lazy from treerules.export.comparison import Comparison, compare
lazy from treerules.export.diagram.graph import to_graphviz
lazy from treerules.export.diagram.render import render
lazy from treerules.export.example_rows import example_rows
lazy from treerules.export.plot import plot_curve
lazy from treerules.export.report import Report, report
lazy from treerules.growing.build import build
lazy from treerules.model.conditions import Interval, Membership, Presence
lazy from treerules.model.feature import Feature
lazy from treerules.model.nodes import Branch, Leaf, Override
lazy from treerules.model.schema import Schema
lazy from treerules.model.splits import AllOf, InSet, IsMissing, Threshold, UpTo
lazy from treerules.model.summaries import ClassCounts, Moments
lazy from treerules.model.tree import Tree, fold, walk
lazy from treerules.pruning.budget import prune_to_leaves
lazy from treerules.pruning.collapsing import prune, simplify
lazy from treerules.pruning.cost_complexity import (
    Curve,
    CurvePoint,
    prune_cost_complexity,
    pruning_curve,
)
lazy from treerules.reading.explaining import Explanation, explain, feature_importance
lazy from treerules.reading.rules import Rules, rules, to_text
lazy from treerules.reading.view import Rule
lazy from treerules.routing.predicting import apply, predict, predict_one, predict_proba
lazy from treerules.routing.scoring import error
lazy from treerules.selection.fit import cross_validate, fit
lazy from treerules.selection.lists.fit_rules import cross_validate_rules, fit_rules
lazy from treerules.sklearn.importing import from_sklearn
lazy from treerules.storage.json_format import from_json, to_json

__all__ = [
    "AllOf", "Branch", "ClassCounts", "Comparison", "Curve", "CurvePoint", "DataError",
    "Explanation", "ExportError", "Feature", "InSet", "Interval", "InvalidTreeError", "IsMissing",
    "Leaf", "Membership", "MissingExtraError", "Moments", "OptionError", "Override", "Presence",
    "Report", "Rule", "Rules", "Schema", "Threshold", "Tree", "TreeRulesError", "UpTo",
    "WrongTypeError", "apply", "best_splits", "build", "collapse", "compare", "cross_validate",
    "cross_validate_rules", "error", "example_rows", "explain", "feature_importance", "fit",
    "fit_rules", "fold", "from_json", "from_sklearn", "node_at", "override", "plot_curve",
    "predict", "predict_one", "predict_proba", "prune", "prune_cost_complexity", "prune_to_leaves",
    "pruning_curve", "refit", "regrow", "rename", "render", "report", "rules", "simplify",
    "split_at", "to_c", "to_excel", "to_expression", "to_graphviz", "to_java", "to_javascript",
    "to_json", "to_python", "to_sql", "to_text", "to_typescript", "walk", "with_cutoff",
    "write_rules",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__
