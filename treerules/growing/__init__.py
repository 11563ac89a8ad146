"""Columns into a tree. docs/architecture.md explains the method."""
