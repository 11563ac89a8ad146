"""The lowering that all languages share, and one file for each output."""
