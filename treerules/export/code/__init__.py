"""A tree as source code: `lowering.py`, and then one printer for each language."""
