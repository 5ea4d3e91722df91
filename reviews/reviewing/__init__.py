"""The review queue: who is shown which pair, and their votes, skips and undos."""
