"""From votes and gates to a decision in plain words, and acting on it."""
