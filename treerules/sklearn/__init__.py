"""The bridge to scikit-learn. Its estimators need the `sklearn` extra, and load on first use."""

lazy from treerules.sklearn.estimators import RuleListClassifier, TreeClassifier, TreeRegressor

__all__ = ["RuleListClassifier", "TreeClassifier", "TreeRegressor"]
