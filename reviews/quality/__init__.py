"""Overseeing reviewers: their agreement, their records, and excluding one."""
