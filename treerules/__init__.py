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
    "editing.counting": "refit",
    "editing.edits": "collapse node_at override rename with_cutoff",
    "editing.regrowing": "best_splits regrow split_at",
    "errors": "DataError ExportError InvalidTreeError MissingExtraError OptionError TreeRulesError WrongTypeError",
    "export.code.c": "to_c",
    "export.code.excel": "to_excel",
    "export.code.frame_expression": "to_expression",
    "export.code.java": "to_java",
    "export.code.javascript": "to_javascript to_typescript",
    "export.code.python": "to_python",
    "export.code.sql": "to_sql",
    "export.diagram.graph": "to_graphviz",
    "export.diagram.render": "render",
    "export.example_rows": "example_rows",
    "export.plot": "plot_curve",
    "export.report": "Report report",
    "growing.build": "build",
    "model.conditions": "Interval Membership Presence",
    "model.feature": "Feature",
    "model.nodes": "Branch Leaf Override",
    "model.schema": "Schema",
    "model.splits": "AllOf InSet IsMissing Threshold UpTo",
    "model.summaries": "ClassCounts Moments",
    "model.tree": "Tree fold walk",
    "pruning.budget": "prune_to_leaves",
    "pruning.collapsing": "prune simplify",
    "pruning.cost_complexity": "Curve CurvePoint prune_cost_complexity pruning_curve",
    "reading.explaining": "Explanation explain feature_importance",
    "reading.rules": "Rules rules to_text",
    "reading.view": "Rule",
    "routing.predicting": "apply predict predict_one predict_proba",
    "routing.scoring": "error",
    "selection.fit": "cross_validate fit",
    "selection.lists.fit_rules": "fit_rules",
    "sklearn.importing": "from_sklearn",
    "storage.json_format": "from_json to_json",
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if TYPE_CHECKING:  # editors and type checkers cannot follow the table
    from treerules.editing.counting import refit as refit
    from treerules.editing.edits import (
        collapse as collapse,
        node_at as node_at,
        override as override,
        rename as rename,
        with_cutoff as with_cutoff,
    )
    from treerules.editing.regrowing import (
        best_splits as best_splits,
        regrow as regrow,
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
    from treerules.export.code.excel import to_excel as to_excel
    from treerules.export.code.frame_expression import to_expression as to_expression
    from treerules.export.code.java import to_java as to_java
    from treerules.export.code.javascript import (
        to_javascript as to_javascript,
        to_typescript as to_typescript,
    )
    from treerules.export.code.python import to_python as to_python
    from treerules.export.code.sql import to_sql as to_sql
    from treerules.export.diagram.graph import to_graphviz as to_graphviz
    from treerules.export.diagram.render import render as render
    from treerules.export.example_rows import example_rows as example_rows
    from treerules.export.plot import plot_curve as plot_curve
    from treerules.export.report import Report as Report, report as report
    from treerules.growing.build import build as build
    from treerules.model.conditions import (
        Interval as Interval,
        Membership as Membership,
        Presence as Presence,
    )
    from treerules.model.feature import Feature as Feature
    from treerules.model.nodes import Branch as Branch, Leaf as Leaf, Override as Override
    from treerules.model.schema import Schema as Schema
    from treerules.model.splits import (
        AllOf as AllOf,
        InSet as InSet,
        IsMissing as IsMissing,
        Threshold as Threshold,
        UpTo as UpTo,
    )
    from treerules.model.summaries import ClassCounts as ClassCounts, Moments as Moments
    from treerules.model.tree import Tree as Tree, fold as fold, walk as walk
    from treerules.pruning.budget import prune_to_leaves as prune_to_leaves
    from treerules.pruning.collapsing import prune as prune, simplify as simplify
    from treerules.pruning.cost_complexity import (
        Curve as Curve,
        CurvePoint as CurvePoint,
        prune_cost_complexity as prune_cost_complexity,
        pruning_curve as pruning_curve,
    )
    from treerules.reading.explaining import (
        Explanation as Explanation,
        explain as explain,
        feature_importance as feature_importance,
    )
    from treerules.reading.rules import Rules as Rules, rules as rules, to_text as to_text
    from treerules.reading.view import Rule as Rule
    from treerules.routing.predicting import (
        apply as apply,
        predict as predict,
        predict_one as predict_one,
        predict_proba as predict_proba,
    )
    from treerules.routing.scoring import error as error
    from treerules.selection.fit import cross_validate as cross_validate, fit as fit
    from treerules.selection.lists.fit_rules import fit_rules as fit_rules
    from treerules.sklearn.importing import from_sklearn as from_sklearn
    from treerules.storage.json_format import from_json as from_json, to_json as to_json
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted(_HOMES)
