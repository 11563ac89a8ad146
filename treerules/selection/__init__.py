"""Choosing a tree's size by cross-validation, and searching within a budget of leaves."""
