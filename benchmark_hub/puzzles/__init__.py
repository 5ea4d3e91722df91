"""Puzzles generated from a seed. The templates are model-written; code works out answers."""
