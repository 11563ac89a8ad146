"""A tree into one view of its rules, and that into text, tables and explanations."""
