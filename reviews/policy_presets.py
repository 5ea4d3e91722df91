"""Named sets of policy fields. The command imports this, so it must not import Django."""

QUICK = {"probes": False, "latency_days": 0}
AUDIT = {"stop_early": False, "probes": True, "latency_days": 7}
