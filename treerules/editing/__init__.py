"""Changing a tree by hand. Each edit returns a new tree that shares the rest."""
