"""Schema, summaries, splits and nodes, and their array forms. No data handling."""
