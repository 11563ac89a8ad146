"""The tuned constants of `fit`, each with its reason. docs/algorithms.md has the method."""

# A smaller table is dealt into folds again, the root of this over its rows times in all. That
# steadies its curve, for 1% less error, where trees cost least.
ROWS_FOR_ONE_ROUND = 5000
# A share of the rows too small to be typical: an outlying tail, or what chance leaves among copies.
SMALL_SHARE = 0.02
# A class is oversampled if its share of distinct rows is this much lower than another's. Doubling
# lowers it by about a half.
OVERSAMPLING = 0.4
# What outliers do to a mean is charged no more than this share of the loss at the root. Otherwise
# one row could prune a whole tree away.
MOST_DISTORTION = 0.1

# Candidates for the least leaf of a mean or a rate. The first suits exact data, the last noisy.
LEAST_LEAVES = (1, 7, 20)
# Candidates count a monotone column's gains at these shares, so that it is split on later. Split on
# early, it bounds the means below it, and so may hide other effects. The last suits rare ones.
LATE_MONOTONE = (0.4, 0.05)
# How many columns are tried at the root and, under a budget, at its children. The greedy choice is
# often not the best for a small tree: this gave 1.5% less error, and more columns gave no less.
STARTS = 5
# Above this, other least leaves and criteria gain little, and half of the starts are enough.
MANY_ROWS = 10_000

# Nodes with under this share of the root's impurity are not split, which makes noisy tables several
# times as fast. The next floor is tried if such nodes hold most of the chosen trees' impurity.
IMPURITY_FLOORS = (3e-3, 1e-4, 0.0)
# No one reads a longer rule, and a periodic target would take time as the square of its rows.
DEEPEST = 60
# Penalties that are closer than this ratio are tried as one, which leaves some dozens to score.
PENALTY_STEP = 0.8

# A tree must beat a single leaf at this level, so noise gives one in about this share of tables.
SIGNIFICANCE = 0.02
# What multiplying the leaves by e must gain, as a share of all that the best size gains. This gives
# the accuracy of a grid search with under 0.6 times its leaves.
PRICE_OF_SIZE = 0.11
# The same where a budget keeps the tree readable, or each leaf is another grade of risk.
LOW_PRICE_OF_SIZE = 0.015
# The price falls as this power of the share of the loss that is left. At a half, nearly exact
# tables had up to 1.7 times the grid search's error, and at 1 noisy ones were pruned too hard.
POWER_OF_LOSS_LEFT = 0.75
