"""The one array form of a tree, and the way there and back."""
