"""Rows to their leaves, predictions and losses."""
