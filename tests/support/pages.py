"""The manual's pages: running their examples, and writing the reference from the docstrings.

A page's `python` blocks run in order. A block marked `output` is what the one before it prints.
"""

import contextlib
import inspect
import io
import re
from pathlib import Path

import treerules as tr
import treerules.sklearn

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ROOT / "docs" / "api.md"
_EXAMPLE = re.compile(
    r"^```python\n(.*?)^```\n(?:\n```(\w+) output\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL
)

SECTIONS = {
    "Grow and choose": "fit_rules cross_validate_rules fit cross_validate build plot_curve "
    "Curve CurvePoint",
    "Use": "predict predict_proba predict_one apply error",
    "Prune": "prune prune_cost_complexity prune_to_leaves simplify pruning_curve",
    "Read": (
        "rules explain to_text report compare feature_importance walk fold Rule Rules "
        "Explanation Report Comparison"
    ),
    "Edit": "write_rules node_at collapse override with_cutoff rename best_splits split_at "
    "regrow refit",
    "Export and keep": "to_python to_sql to_javascript to_typescript to_java to_c to_excel "
    "to_expression "
    "example_rows to_graphviz render to_json from_json",
    "scikit-learn": "from_sklearn sklearn.RuleListClassifier sklearn.TreeClassifier "
    "sklearn.TreeRegressor",
    "Values": "Tree Leaf Branch Threshold InSet IsMissing UpTo AllOf Interval Membership "
    "Presence Override ClassCounts Moments Schema "
    "Feature",
    "Errors": "TreeRulesError DataError OptionError WrongTypeError InvalidTreeError "
    "ExportError MissingExtraError",
}


def with_fresh_output(page):
    """The page's text, with what its examples print now. They write files to the working folder."""
    names = {}

    def run(match):
        code, language, _ = match.groups()
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(code, page.name, "exec"), names)  # noqa: S102
        text = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().rstrip().splitlines())
        output = f"\n```{language or 'text'} output\n{text}```\n" if text else ""
        return f"```python\n{code}```\n{output}"

    return _EXAMPLE.sub(run, page.read_text("utf-8"))


def public(name):
    return getattr(treerules.sklearn if "." in name else tr, name.split(".")[-1])


def _signature(name, value):
    if inspect.isclass(value) and (
        issubclass(value, Exception)
        or name in ("Comparison", "Curve", "Explanation", "Report", "Rule", "Rules")
    ):
        return name
    signature = inspect.signature(value)
    bare = [
        each.replace(
            annotation=each.empty, default=... if repr(each.default) == "NOTHING" else each.default
        )
        for each in signature.parameters.values()
    ]
    return name + str(inspect.Signature(bare)).replace("Ellipsis", "...")


def _as_markdown(paragraph):
    if paragraph.startswith(">>>"):
        return f"```pycon\n{paragraph}\n```"
    if paragraph.startswith("Args:"):
        return re.sub(
            r"^    (\w+):", r"- `\1`:", paragraph.removeprefix("Args:\n"), flags=re.MULTILINE
        ).replace("\n        ", "\n  ")
    return paragraph


def _members(value):
    for name, member in vars(value).items() if inspect.isclass(value) else ():
        is_ours = isinstance(member, property) or inspect.isfunction(member)
        if is_ours and not name.startswith("_") and member.__doc__:
            call = "()" * inspect.isfunction(member)
            yield f"- `.{name}{call}`: {inspect.getdoc(member).splitlines()[0]}"


def reference():
    parts = [
        "# API reference",
        (
            "Every name is in `treerules`, and the examples leave out that prefix. `X` is any "
            "[table](tables.md).\nThis page is made from the docstrings."
        ),
    ]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}")
        for name in names.split():
            value = public(name)
            parts += [f"### {name}", f"`{_signature(name, value)}`"][: 1 + (title != "Errors")]
            parts += map(_as_markdown, inspect.getdoc(value).split("\n\n"))
            parts += filter(None, ["\n".join(_members(value))])
    return "\n\n".join(parts) + "\n"
