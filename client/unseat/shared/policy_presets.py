"""Named sets of policy fields."""

QUICK = {"probes": False, "latency_days": 0}
AUDIT = {"stop_early": False, "probes": True, "latency_days": 7}
