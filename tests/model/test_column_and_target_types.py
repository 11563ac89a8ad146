"""What each type of column and target accepts, and how it is cut, saved and worded."""

from datetime import UTC, date, datetime
from itertools import product

import numpy as np
import pytest

import treerules as tr
from treerules.model.conditions import both

LOW, HIGH = tr.Leaf({"low": 3}), tr.Leaf({"high": 2})
GRADE = tr.Feature("x", ["C", "B", "A"], type="ordered")
DAY, TIME = tr.Feature("x", type="date"), tr.Feature("x", type="timestamp")
INSTANT = tr.Feature("x", type="timestamp", zoned=True)


def stump(split, feature=None):
    return tr.Tree(tr.Branch(split, LOW, HIGH), feature and tr.Schema([feature], ["high", "low"]))


@pytest.mark.parametrize(
    ("feature", "bound", "last_low", "first_high"),
    [
        (DAY, "2020-03-01T10:00", "2020-03-01", "2020-03-02"),
        (DAY, np.datetime64("2020-03-01"), "2020-03-01", "2020-03-02"),
        (TIME, date(2020, 3, 1), "2020-03-01T23:59:59.999999", "2020-03-02"),
        (TIME, np.datetime64("2020-03-01T10:00"), "2020-03-01T10:00", "2020-03-01T10:00:00.000001"),
        (INSTANT, "2020-03-01T10:00+02:00", "2020-03-01T08:00Z", "2020-03-01T08:00:01Z"),
        (GRADE, "b", "B", "A"),
        (None, "2020-03-01", "2020-03-01T23:00", "2020-03-02"),
        (None, datetime(2020, 3, 1, tzinfo=UTC), "2020-03-01T00:00Z", "2020-03-01T00:00:01Z"),
    ],
)
def test_a_bound_takes_its_columns_type(feature, bound, last_low, first_high):
    for split in (tr.Threshold("x", bound), tr.AllOf([tr.Interval("x", high=bound)])):
        tree = stump(split, feature)
        assert tr.from_json(tr.to_json(tree)) == tree
        assert tr.predict(tree, {"x": [last_low, first_high]}).tolist() == ["low", "high"]
        assert [tr.predict_one(tree, [each]) for each in (last_low, first_high)] == ["low", "high"]


@pytest.mark.parametrize(
    ("feature", "split", "cause"),
    [
        (DAY, tr.Threshold("x", 3), "holds dates without a time zone"),
        (INSTANT, tr.Threshold("x", "2020-03-01"), "holds timestamps with a time zone"),
        (tr.Feature("x"), tr.Threshold("x", "2020-03-01"), "holds numbers, so"),
        (tr.Feature("x"), tr.InSet("x", [1]), "is numeric"),
        (DAY, tr.InSet("x", [1]), "is a date"),
        (GRADE, tr.UpTo("x", "A", ["A", "B", "C"]), "is not ordered as"),
        (tr.Feature("x", ["A", "B"]), tr.UpTo("x", "A", ["A", "B"]), "is not ordered as"),
    ],
)
def test_a_split_of_another_type_is_refused(feature, split, cause):
    with pytest.raises(tr.InvalidTreeError, match=cause):
        stump(split, feature)


@pytest.mark.parametrize(("value", "cause"), [("1 March", "YYYY-MM-DD"), (3, "built on dates")])
def test_a_date_column_takes_only_dates(value, cause):
    with pytest.raises(tr.DataError, match=cause):
        tr.predict(stump(tr.Threshold("x", "2020-03-01")), {"x": [value]})


def test_a_date_column_is_not_cut_within_a_day():
    X, y = {"x": ["2020-03-01T01:00", "2020-03-01T22:00", "2020-03-09T01:00"]}, list("abb")
    tree = tr.Tree(tr.Leaf({"a": 1, "b": 2}), tr.Schema([DAY], ["a", "b"]))
    assert [rule.rows for rule in tr.rules(tr.regrow(tree, "", X, y))] == [2, 1]


def test_two_conditions_amount_to_what_both_admit():
    blanks = [tr.Presence("x", True), tr.Presence("x", False), tr.Membership("x", ())]
    flags, ends = (False, True), [(None, 1), (1, None), (0, 2), (2, 3)]
    intervals = [tr.Interval("x", *each, missing) for each, missing in product(ends, flags)]
    sets = [tr.Membership("x", *each) for each in product([(1,), (1, 2), (3,)], flags, flags)]
    for conditions in (blanks + intervals, blanks + sets):
        for first, second, value in product(conditions, conditions, [None, 0, 1, 2, 3, 4]):
            assert both(first, second).holds(value) == (first.holds(value) and second.holds(value))


def test_a_condition_equals_only_its_own_kind():
    assert tr.Presence("a", True) != ("a", True)
    assert len({tr.Presence("a", True), tr.Presence("a", True)}) == 1


@pytest.mark.parametrize(("y", "cause"), [([1, -2, 0], "-2 in row 1"), ([0, 0, 0], "above zero")])
def test_a_rate_is_not_negative_nor_always_zero(y, cause):
    with pytest.raises(tr.DataError, match=cause):
        tr.build([[1], [2], [3]], y, criterion="poisson")


def test_a_rate_keeps_its_deviance_when_saved_and_refuses_negative_rows():
    X, y = [[1], [1], [2], [2]], [1, 3, 6, 9]
    tree = tr.from_json(tr.to_json(tr.build(X, y, criterion="poisson")))
    assert tr.pruning_curve(tree)[0].training_loss == pytest.approx(tr.error(tree, X, y))
    for use in (tr.error, tr.refit):
        with pytest.raises(tr.DataError, match="is a rate"):
            use(tree, X, [1, -1, 1, 1])


def test_only_a_rate_knows_its_training_deviance():
    X, y = [[each] for each in range(40)], [1] * 20 + [6] * 19 + [7]
    assert tr.fit(X, y, loss="poisson").schema.criterion == "poisson"
    with pytest.raises(tr.OptionError, match='criterion="poisson"'):
        tr.prune_to_leaves(tr.build(X, y, task="regression"), 2, loss="poisson")


@pytest.mark.parametrize("edge", [1, 2])
def test_ranges_that_share_only_blanks_amount_to_is_missing(edge):
    below, above = tr.Interval("x", None, 1, True), tr.Interval("x", edge, None, True)
    assert both(below, above) == tr.Presence("x", True)


def test_a_cut_in_the_first_second_of_a_minute_keeps_its_fraction():
    tree = stump(tr.Threshold("x", "2020-03-01T10:00:00.25"), TIME)
    assert tr.from_json(tr.to_json(tree)) == tree
    assert "10:00:00.25" in tr.rules(tree)[0].when
