"""Proxy variables apply to every request but those to this machine."""

LOOPBACK = ("localhost", "127.0.0.1", "::1")
# For an httpx client's `mounts`.
LOOPBACK_DIRECT = dict.fromkeys(f"all://[{h}]" if ":" in h else f"all://{h}" for h in LOOPBACK)
