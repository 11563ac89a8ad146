"""What is refused because it would give a tree that looks fine and is wrong."""
