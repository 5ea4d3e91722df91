"""A team's own application as an arm: what it is sent, and how its answer is read."""
