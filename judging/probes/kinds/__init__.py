"""The five probes. Each makes its prompts from a fixed seed and scores answers by code.

None has a system turn, so an arm's own system prompt is sent with them. Tokens are estimated at
four bytes each:

    probe       calls  tokens in  tokens out
    drift         200    116,000       8,000
    truncation    100    175,000      80,000
    citations     200     32,000       8,000
    format        200      5,000      24,000
    recall        180    105,000       1,800

That is recall up to 1,000 tokens. Up to 8,000 it takes 300 calls and 585,000 tokens, up to
32,000 it takes 285 and 1,530,000, and up to 120,000 it takes 189 and 3,480,000.

On SmolLM2-135M-Instruct (`benchmarks/small_model.py`), they found every kind of fault but
fabricated citations. That shows that they work, and is no measure of the model.
"""

from judging.probes.kinds import citations, drift, formats, recall, truncation
from judging.probes.kinds.probe import Probe

PROBES: dict[str, Probe] = {
    probe.name: probe
    for probe in (drift.PROBE, truncation.PROBE, citations.PROBE, formats.PROBE, recall.PROBE)
}
