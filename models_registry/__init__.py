"""Which arms exist, what they cost and how they are called."""
