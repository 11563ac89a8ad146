"""Small decision trees as rules that people can read, review and ship. One tree, one answer.

>>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
>>> predict_one(tree, {"age": 70})
'yes'
"""

from importlib import import_module
from typing import TYPE_CHECKING

from treerules import sklearn as sklearn

# Each name loads on first use, so a program that only predicts never pays for growing or exporting.
_NAMES_BY_MODULE = {
    "editing.edits": "collapse node_at override refit split_at",
    "errors": "DataError ExportError InvalidTreeError MissingExtraError OptionError TreeRulesError WrongTypeError",
    "export.code.c": "to_c",
    "export.code.javascript": "to_javascript",
    "export.code.python": "to_python",
    "export.code.sql": "to_sql",
    "export.diagram.graph": "to_graphviz",
    "export.diagram.render": "render",
    "export.plot": "plot_curve",
    "growing.build": "build",
    "model.nodes": "Branch Leaf Override",
    "model.schema": "Feature Schema",
    "model.splits": "InSet IsMissing Threshold",
    "model.summaries": "ClassCounts Moments",
    "model.traversal": "fold walk",
    "model.tree": "Tree",
    "pruning.budget": "prune_to_leaves",
    "pruning.collapsing": "simplify",
    "pruning.cost_complexity": "prune_cost_complexity",
    "pruning.curve": "Curve CurvePoint pruning_curve",
    "pruning.reduced_error": "prune",
    "reading.explaining": "Explanation explain",
    "reading.importance": "feature_importance",
    "reading.rules": "Rule Rules rules",
    "reading.text": "to_text",
    "routing.one_row": "predict_one",
    "routing.predicting": "apply predict predict_proba",
    "routing.scoring": "error",
    "selection.fit": "cross_validate fit",
    "sklearn.importing": "from_sklearn",
    "storage.reading": "from_json",
    "storage.writing": "to_json",
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if TYPE_CHECKING:  # editors and type checkers cannot follow the table
    from treerules.editing.edits import (
        collapse as collapse,
        node_at as node_at,
        override as override,
        refit as refit,
        split_at as split_at,
    )
    from treerules.errors import (
        DataError as DataError,
        ExportError as ExportError,
        InvalidTreeError as InvalidTreeError,
        MissingExtraError as MissingExtraError,
        OptionError as OptionError,
        TreeRulesError as TreeRulesError,
        WrongTypeError as WrongTypeError,
    )
    from treerules.export.code.c import to_c as to_c
    from treerules.export.code.javascript import to_javascript as to_javascript
    from treerules.export.code.python import to_python as to_python
    from treerules.export.code.sql import to_sql as to_sql
    from treerules.export.diagram.graph import to_graphviz as to_graphviz
    from treerules.export.diagram.render import render as render
    from treerules.export.plot import plot_curve as plot_curve
    from treerules.growing.build import build as build
    from treerules.model.nodes import Branch as Branch, Leaf as Leaf, Override as Override
    from treerules.model.schema import Feature as Feature, Schema as Schema
    from treerules.model.splits import (
        InSet as InSet,
        IsMissing as IsMissing,
        Threshold as Threshold,
    )
    from treerules.model.summaries import ClassCounts as ClassCounts, Moments as Moments
    from treerules.model.traversal import fold as fold, walk as walk
    from treerules.model.tree import Tree as Tree
    from treerules.pruning.budget import prune_to_leaves as prune_to_leaves
    from treerules.pruning.collapsing import simplify as simplify
    from treerules.pruning.cost_complexity import prune_cost_complexity as prune_cost_complexity
    from treerules.pruning.curve import (
        Curve as Curve,
        CurvePoint as CurvePoint,
        pruning_curve as pruning_curve,
    )
    from treerules.pruning.reduced_error import prune as prune
    from treerules.reading.explaining import Explanation as Explanation, explain as explain
    from treerules.reading.importance import feature_importance as feature_importance
    from treerules.reading.rules import Rule as Rule, Rules as Rules, rules as rules
    from treerules.reading.text import to_text as to_text
    from treerules.routing.one_row import predict_one as predict_one
    from treerules.routing.predicting import (
        apply as apply,
        predict as predict,
        predict_proba as predict_proba,
    )
    from treerules.routing.scoring import error as error
    from treerules.selection.fit import cross_validate as cross_validate, fit as fit
    from treerules.sklearn.importing import from_sklearn as from_sklearn
    from treerules.storage.reading import from_json as from_json
    from treerules.storage.writing import to_json as to_json
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted(_HOMES)
