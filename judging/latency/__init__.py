"""Taking latency samples: bursts of calls over several days."""
