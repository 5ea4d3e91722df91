"""Proxy variables apply to every request but those to this machine."""

# For an httpx client's `mounts`.
LOOPBACK_DIRECT = dict.fromkeys(("all://localhost", "all://127.0.0.1", "all://[::1]"))
