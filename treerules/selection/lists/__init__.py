"""`fit_rules`: a table into an ordered list of rules. Start at `fit_rules.py`."""
