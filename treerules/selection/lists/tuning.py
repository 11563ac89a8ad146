"""The tuned constants of `fit_rules`, each with its reason. docs/algorithms.md has the method."""

# Lengths, where a plain comparison is 1: a rule's own line, "or missing", and each further category
# times the logarithm of its column's number, since among many noise can pick a few good ones.
LENGTH_OF_RULE, LENGTH_OF_BLANKS, LENGTH_OF_CATEGORY = 0.7, 0.15, 0.085
# A number is searched in this many bins, or in enough to part every class from the next.
BINS, BINS_A_CLASS = 40, 8
# Each price is this share of the last. The least is in cases, and pays for a rule of one.
PRICE_STEP, LEAST_PRICE = 0.63, 0.5
# Prices stop falling once the lists are this many times as long as the best so far.
OVERSHOOT = 2.5
# A rule is grown to at most this many cuts, and sweeps may add more. Each unit of length costs it
# about the logarithm of the cuts that a column offers, so that long lists of categories do not win.
LONGEST_GROWN, PENALTY_IN_GROWING = 6, 3.0
# As for `fit`, but of conditions. The folds' lists are short already, so it is lower.
PRICE_OF_SIZE = 0.08
# A list that falls 1% short of a precision loses this many percent of its positives.
PRICE_OF_PRECISION = 4
# A goal is refused if held-out rows miss it by more standard errors than this: by 3 rows, at 100%.
MOST_SHORTFALL = 1.5
