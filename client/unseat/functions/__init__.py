"""A team's Python functions, in its own process: loading them, telling edits, and running them."""
