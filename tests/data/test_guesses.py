"""A guess about a column may refuse, but never changes the model in silence."""

import uuid

import numpy as np
import pandas as pd
import pytest

import treerules as tr

learners = pytest.mark.parametrize("learn", [tr.fit, tr.fit_rules])
N = 400
ROWS, SORTED = np.arange(N), np.arange(N) >= 200
NOISE = np.random.default_rng(0).random(N)


def left_out(tree):
    return [each.name for each in tree.schema.features if each.left_out]


@learners
@pytest.mark.parametrize("name", ["bmi", "body_mass_index", "patient_id"])
@pytest.mark.parametrize("is_declared", [False, True])
def test_a_name_does_not_overrule_a_refusal(learn, name, is_declared):
    X = {name: [*NOISE[1:], "n/a"], "x": NOISE}
    with pytest.raises(tr.DataError, match=f"'{name}' mixes text and numbers"):
        learn(X, SORTED, categorical=[name] * is_declared)


@learners
@pytest.mark.parametrize("name", ["week_no", "price_index", "day_nr", "time_idx"])
def test_a_count_is_not_an_identifier(learn, name):
    assert tr.rules(learn({name: range(156)}, np.arange(156) >= 90))[0].rows in (90, 66)


@pytest.mark.parametrize("name", ["week_id", "Unnamed: 0"])
@pytest.mark.parametrize("option", ["monotone", "ordered", "categorical"])
@pytest.mark.parametrize("learn", [tr.build, tr.fit])
def test_a_column_that_an_option_names_is_never_left_out(learn, name, option):
    value = {"monotone": {name: "up"}, "ordered": {name: range(N)}, "categorical": [name]}[option]
    assert not left_out(learn({name: ROWS, "x": NOISE}, SORTED, **{option: value}))


def test_monotone_on_the_groups_is_refused():
    with pytest.raises(tr.OptionError, match="'who', which is left out"):
        tr.fit({"who": ROWS // 4, "x": NOISE}, SORTED, groups="who", monotone={"who": "up"})


IDENTIFIERS = {
    "one repeat": [0, *range(N - 1)],
    "oversampled": np.minimum(ROWS, 210),
    "a placeholder": np.where(ROWS % 10, ROWS, -1),
    "blanks": np.where(ROWS % 10, ROWS, np.nan),
    "digits": [f"{row:06}" for row in ROWS],
    "64 bits": ROWS + 2**60,
    "128 bits": [row + 2**100 for row in range(N)],
    "UUIDs": [uuid.UUID(int=row) for row in range(N)],
    "bytes": [b"%d" % row for row in range(N)],
}


@learners
@pytest.mark.parametrize("kind", IDENTIFIERS)
def test_a_numbered_identifier_is_left_out(learn, kind):
    tree = learn({"customer_id": IDENTIFIERS[kind], "x": NOISE}, SORTED)
    assert left_out(tree) == ["customer_id"]
    assert tree.root == learn({"x": NOISE}, SORTED).root


@learners
def test_a_name_alone_leaves_nothing_out(learn):
    for values in (ROWS // 2, ROWS + 0.5, pd.date_range("2024", periods=N)):
        assert learn({"store_id": values}, SORTED).n_leaves == 2
    for values in (SORTED + 2**60, [uuid.UUID(int=row % 5) for row in range(N)]):
        with pytest.raises(tr.DataError, match="'store_id' holds"):
            learn({"store_id": values}, SORTED)
    assert learn({"plan_id": [1, 2, 3] * 3}, list("abb") * 3).n_leaves == 2


@pytest.mark.parametrize("learn", [tr.build, tr.fit, tr.fit_rules])
def test_common_values_among_one_offs_are_used(learn):
    shop = [f"shop {chr(0x4E00 + row)}" for row in range(220)] + ["north", "east", "west"] * 60
    tree = learn({"shop": shop}, ROWS >= 220)
    assert tr.predict(tree, {"shop": ["north", "east", "west", "new"]}).tolist() == [1, 1, 1, 0]


@learners
def test_one_off_values_are_not_saved_and_the_text_is_true_of_them(learn):
    X = {"email": [f"user{row}@example.org" for row in range(218)] + ["withheld", "refused"] * 90}
    X["email"] += ["NA", None]
    y = np.array(X["email"]) == "withheld"
    tree = learn(X, y)
    assert tr.predict(tree, X).tolist() == y.tolist()
    for each in (tree, tr.refit(tree, X, y), tr.regrow(tree, "", X, y)):
        assert "example.org" not in tr.to_json(each)
        assert "email = refused" not in tr.to_text(each)
    assert "even if training saw them" in str(tr.report(tree, X))


def test_among_one_offs_only_a_common_value_has_near_misses():
    notes = [f"note {chr(0x4E00 + row)}" for row in range(N - 6)] + ["no damage"] * 4
    assert not left_out(tr.fit({"note": [*notes, "bird hit", "bird  hit"]}, SORTED))
    with pytest.raises(tr.DataError, match="'no  damage' beside 'no damage'"):
        tr.fit({"note": [*notes, "bird hit", "no  damage"]}, SORTED)


@pytest.mark.parametrize(("most_rows", "is_left_out"), [(3, True), (4, False)])
def test_text_is_left_out_only_if_no_value_can_be_judged(most_rows, is_left_out):
    X = {"ref": [f"C-{max(row, most_rows - 1)}" for row in ROWS]}
    assert bool(left_out(tr.fit(X, SORTED))) == is_left_out


MOMENTS = pd.date_range("2000-11-16 09:00", periods=N, freq="2221h")
OTHER_FORMS = [
    *["%Y-%m-%d %H:%M:%S EST", "%d%b%Y:%H:%M:%S", "%d.%m.%Y", "%d.%m.%Y %H:%M", "%Y%m%dT%H%M%SZ"],
    *["%a %b %d %H:%M:%S EST %Y", "%d/%b/%Y:%H:%M:%S +0000", "%Y-%m-%d %H:%M:%S Europe/Berlin"],
    *["%a %b %d %Y %H:%M:%S GMT+0100 (Central European Time)", "%B %d, %Y at %I:%M %p", "%G-W%V"],
    "%Y-%m-%d-%H.%M.%S",
    *["%H:%M %d/%m/%Y", "%Y年%m月%d日", "%d de enero de %Y", "%j days %H:%M:%S", "%j.%H MB"],
]


@pytest.mark.parametrize("form", OTHER_FORMS)
def test_dates_and_amounts_in_another_form_are_refused(form):
    cause = "unit" if "MB" in form else "dates"
    with pytest.raises(tr.DataError, match=f"'when' is .*{cause}.*categorical="):
        tr.fit({"when": MOMENTS.strftime(form)}, SORTED)


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S EST", "%d%b%Y:%H:%M:%S", "%d.%m.%Y"])
def test_a_few_dates_in_another_form_are_refused(form):
    with pytest.raises(tr.DataError, match="mostly dates"):
        tr.build({"when": MOMENTS[:2].strftime(form)}, ["a", "b"])


def test_amounts_in_several_units_are_refused():
    sizes = [f"{row / 10} {'KMG'[row % 3]}B" for row in ROWS]
    with pytest.raises(tr.DataError, match="numbers with a unit"):
        tr.fit({"size": sizes}, SORTED)


@pytest.mark.parametrize(
    "form",
    [
        "INV-2023-{:04}",
        "{:04}-VHVEG",
        "user{}@example.org",
        "{0} Main Street, flat {0}",
        "00:1a:22:33:{:04x}",
    ],
)
def test_identifiers_with_digits_are_not_amounts(form):
    assert left_out(tr.fit({"ref": list(map(form.format, ROWS)), "x": NOISE}, SORTED)) == ["ref"]


def test_codes_that_resemble_amounts_and_row_numbers_are_left_out():
    X = {
        "plate": [f"{row} {chr(65 + row % 26)}DF" for row in ROWS],
        "docket": [f"{row % 90}-CV-{2000 + row // 90}" for row in ROWS],
        "locus": [f"18:{40939925 + row}" for row in ROWS],
        "row_index": ROWS,
    }
    assert left_out(tr.fit(X, SORTED)) == list(X)


@pytest.mark.parametrize(
    "values",
    [
        ["AABB", "AaBb", "aabb"],
        ["AA", "Aa", "aa", "unknown", "Unknown"],
        ["mW", "MW", "other", "Other"],
        ["AAA", "Aaa", "Baa"],
    ],
)
def test_codes_that_differ_by_case_are_refused(values):
    y = ["a"] * (len(values) - 1) + ["b"]
    with pytest.raises(tr.DataError, match=f"'{values[1]}'.*letter case"):
        tr.build({"c": values}, y)
    with pytest.raises(tr.DataError, match="letter case"):
        tr.build({"c": range(len(values))}, values)
    assert len(tr.build({"c": values}, y, categorical=["c"]).schema.features[0].codes) == len(y)


@pytest.mark.parametrize("y", [SORTED, SORTED + NOISE])
def test_case_that_tells_the_target_is_refused(y):
    X = {"c": np.where(SORTED, "Polish", np.where(ROWS % 2, "polish", "polish "))}
    with pytest.raises(tr.DataError, match="'Polish', 'polish'.*targets differ.*categorical="):
        tr.build(X, y)
    assert tr.build(X, y, categorical=["c"], max_depth=1).n_leaves == 2


@pytest.mark.parametrize("words", [("no", "No"), ("OK", "ok"), ("PayPal", "paypal")])
def test_case_that_tells_nothing_is_merged(words):
    for y in (SORTED, NOISE, ROWS == 1):
        X = {"c": np.where(ROWS % 100 == 1, words[1], words[0])}
        assert tr.build(X, y).schema.features[0].categories == words[:1]


@pytest.mark.parametrize("close", [(NOISE - 0.5).cumsum() + 50, NOISE.cumsum()])
def test_tomorrows_price_is_not_todays(close):
    frame = pd.DataFrame({"close": close, "volume": NOISE})
    assert tr.fit(frame[:-1], frame["close"].shift(-1)[:-1]).n_leaves > 1
    assert tr.fit(frame[1:], frame["close"].diff()[1:]).schema.target == "close"
    for y in (frame["close"], np.log(frame["close"]), -frame["close"]):
        with pytest.raises(tr.DataError, match="target is among the columns"):
            tr.fit(frame, y)


@learners
def test_groups_that_are_derived_from_a_column_leave_it_in(learn):
    X = pd.DataFrame({"date": pd.date_range("2024", periods=N), "who": ROWS // 4})
    assert left_out(learn(X, SORTED, groups=X["date"].dt.month)) == []
    assert left_out(learn(X, SORTED, groups=X["who"].astype(str))) == ["who"]
    X["who"] = [uuid.UUID(int=each) for each in X["who"]]
    assert left_out(learn(X, SORTED, groups=X["who"].astype(str))) == ["who"]


def test_a_column_that_an_edit_names_is_no_longer_left_out():
    X = {"txn_id": ROWS, "x": ROWS % 2}
    tree = tr.split_at(tr.fit(X, SORTED), "", "txn_id", X, SORTED)
    assert (left_out(tree), tree.n_leaves) == ([], 2)
