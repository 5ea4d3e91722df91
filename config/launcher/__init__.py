"""Starting, stopping and checking a whole installation."""
