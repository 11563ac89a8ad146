"""The tuned constants of `fit`, each with its reason. docs/algorithms.md has the method."""

# Candidates for the least leaf of a mean or a rate. The first suits exact data, the last noisy.
LEAST_LEAVES = (1, 7, 20)
# One candidate counts a monotone column's gains at this share, so that it is split on late. Split
# on early, it bounds the means below it, and so may hide the effects of other columns.
LATE_MONOTONE = 0.05
# How many columns are tried at the root and, under a budget, at its children. The greedy choice is
# often not the best for a small tree: trying others gave 1.5% less error, and 4% under a budget.
STARTS = (5,)
STARTS_IN_BUDGET = (8, 4)
# Above this, other least leaves and criteria gain little, and half of the starts are enough.
MANY_ROWS = 50_000

# Nodes with under this share of the root's impurity are not split, which makes noisy tables several
# times as fast. The next floor is tried if such nodes hold `MOST_UNSPLIT` of the chosen impurity.
IMPURITY_FLOORS = (1e-3, 3e-5, 0.0)
MOST_UNSPLIT = 0.1
# No one reads a longer rule, and a periodic target would take time as the square of its rows.
DEEPEST = 60
# Each penalty that is tried is this share of the last. Finer steps choose no better.
PENALTY_STEP = 0.8

# What multiplying the leaves by e must gain, as a share of all that the best size gains. This gives
# the accuracy of a grid search with under 0.6 times its leaves.
PRICE_OF_SIZE = 0.12
# The same where a budget keeps the tree readable, or each leaf is another grade of risk.
LOW_PRICE_OF_SIZE = 0.015
# A tree must beat a single leaf at this level, so noise gives one in about this share of tables.
SIGNIFICANCE = 0.02

# A share of the rows too small to be typical: an outlying tail, or what chance leaves among copies.
SMALL_SHARE = 0.02
# What outliers do to a mean is charged no more than this share of the loss at the root. Otherwise
# one row could prune a whole tree away.
MOST_DISTORTION = 0.1
# A class is oversampled if its share of distinct rows is this much lower than another's. Doubling
# lowers it by about a half.
OVERSAMPLING = 0.4
