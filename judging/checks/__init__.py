"""Checks from CI, which ask whether a change made things worse, and the tokens that run them."""
