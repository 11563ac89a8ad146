"""A tree into a smaller tree. No pruner removes an override."""
