"""The one call engine: concurrency, retries, timing, billing and the spend cap."""
