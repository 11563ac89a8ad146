"""Small decision trees as rules that people can read, review and ship. One tree, one answer.

>>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
>>> predict_one(tree, {"age": 70})
'yes'
"""

from types import LazyImportType
from typing import TYPE_CHECKING

from treerules import sklearn as sklearn

# Each name loads on first use, so a program that only predicts never pays for growing or exporting.
lazy from treerules.editing.counting import refit as refit
lazy from treerules.editing.edits import (
    collapse as collapse,
    node_at as node_at,
    override as override,
    rename as rename,
    with_cutoff as with_cutoff,
)
lazy from treerules.editing.regrowing import (
    best_splits as best_splits,
    regrow as regrow,
    split_at as split_at,
)
lazy from treerules.errors import (
    DataError as DataError,
    ExportError as ExportError,
    InvalidTreeError as InvalidTreeError,
    MissingExtraError as MissingExtraError,
    OptionError as OptionError,
    TreeRulesError as TreeRulesError,
    WrongTypeError as WrongTypeError,
)
lazy from treerules.export.code.c import to_c as to_c
lazy from treerules.export.code.excel import to_excel as to_excel
lazy from treerules.export.code.frame_expression import to_expression as to_expression
lazy from treerules.export.code.java import to_java as to_java
lazy from treerules.export.code.javascript import (
    to_javascript as to_javascript,
    to_typescript as to_typescript,
)
lazy from treerules.export.code.python import to_python as to_python
lazy from treerules.export.code.sql import to_sql as to_sql
lazy from treerules.export.diagram.graph import to_graphviz as to_graphviz
lazy from treerules.export.diagram.render import render as render
lazy from treerules.export.example_rows import example_rows as example_rows
lazy from treerules.export.plot import plot_curve as plot_curve
lazy from treerules.export.report import Report as Report, report as report
lazy from treerules.growing.build import build as build
lazy from treerules.model.conditions import (
    Interval as Interval,
    Membership as Membership,
    Presence as Presence,
)
lazy from treerules.model.feature import Feature as Feature
lazy from treerules.model.nodes import Branch as Branch, Leaf as Leaf, Override as Override
lazy from treerules.model.schema import Schema as Schema
lazy from treerules.model.splits import (
    AllOf as AllOf,
    InSet as InSet,
    IsMissing as IsMissing,
    Threshold as Threshold,
    UpTo as UpTo,
)
lazy from treerules.model.summaries import ClassCounts as ClassCounts, Moments as Moments
lazy from treerules.model.tree import Tree as Tree, fold as fold, walk as walk
lazy from treerules.pruning.budget import prune_to_leaves as prune_to_leaves
lazy from treerules.pruning.collapsing import prune as prune, simplify as simplify
lazy from treerules.pruning.cost_complexity import (
    Curve as Curve,
    CurvePoint as CurvePoint,
    prune_cost_complexity as prune_cost_complexity,
    pruning_curve as pruning_curve,
)
lazy from treerules.reading.explaining import (
    Explanation as Explanation,
    explain as explain,
    feature_importance as feature_importance,
)
lazy from treerules.reading.rules import Rules as Rules, rules as rules, to_text as to_text
lazy from treerules.reading.view import Rule as Rule
lazy from treerules.routing.predicting import (
    apply as apply,
    predict as predict,
    predict_one as predict_one,
    predict_proba as predict_proba,
)
lazy from treerules.routing.scoring import error as error
lazy from treerules.selection.fit import cross_validate as cross_validate, fit as fit
lazy from treerules.selection.lists.fit_rules import fit_rules as fit_rules
lazy from treerules.sklearn.importing import from_sklearn as from_sklearn
lazy from treerules.storage.json_format import from_json as from_json, to_json as to_json

if not TYPE_CHECKING:  # type checkers read the imports, and cannot follow a computed list
    __all__ = [name for name, value in sorted(globals().items()) if type(value) is LazyImportType]

    def __dir__() -> list[str]:
        return __all__
