"""The tuned constants of `fit_rules`, each with its reason. docs/algorithms.md has the method."""

# Lengths, where a plain comparison is 1: a rule's own line, "or missing", and each further category
# times the logarithm of its column's number, since among many noise can pick a few good ones.
LENGTH_OF_RULE, LENGTH_OF_BLANKS, LENGTH_OF_CATEGORY = 0.7, 0.15, 0.085
# A number is searched in this many bins, or in enough to part every class from the next.
BINS, BINS_A_CLASS = 40, 8
# A number with up to this many values, such as a year, keeps them all. That gave 3% less error.
FEW_VALUES = 512
# Prices halve down to this, in cases. At about that, a rule that mends one row pays.
LEAST_PRICE = 0.3
# They stop sooner once the lists are this many times as long as the best so far.
OVERSHOOT = 2
# A rule is grown to at most this many cuts, and sweeps may add more.
LONGEST_GROWN = 6
# About the log-likelihood that the best cut of noise gains. It is the least price in a risk list,
# and what length costs a growing rule, so that long lists of categories do not win.
LUCK_OF_A_CUT = 3.0
# As for `fit`, but of conditions. Lists are short already, so it is lower.
PRICE_OF_SIZE = 0.05
# Held-out rows may miss a goal by chance: by this many standard errors, and this much at most.
SHORTFALL_IN_ERRORS, MOST_SHORTFALL = 1.5, 0.05
