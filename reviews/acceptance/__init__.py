"""Which answers a workload accepts: checks, refusals, and a rubric or scoring endpoint."""
