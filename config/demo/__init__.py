"""The demo: simulated models, reviewers and verdicts to explore."""
