"""A tree as code, as a diagram and as a report."""
