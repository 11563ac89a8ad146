"""The bridge to scikit-learn. Its estimators need the `sklearn` extra, and load on first use."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treerules.sklearn.estimators import RuleListClassifier, TreeClassifier, TreeRegressor

__all__ = ["RuleListClassifier", "TreeClassifier", "TreeRegressor"]


# With a lazy import, `help` would load the estimators, and fail without the extra.
def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from treerules.sklearn import estimators

    return getattr(estimators, name)
