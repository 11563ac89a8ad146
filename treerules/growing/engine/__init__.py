"""The vectorised search for the best cut of many nodes at once. Start at `grower.py`."""
