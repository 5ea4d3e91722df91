"""Editing a workload's acceptance rules, on a page and over REST."""
