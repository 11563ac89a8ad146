"""A tree into rules, wording, explanations and a report's figures."""
