"""Made-up models that run in process, for the demo and for trying Unseat without a key."""
