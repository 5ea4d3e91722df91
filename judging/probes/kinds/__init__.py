"""The five probes. Each makes its prompts from a fixed seed and scores answers by code."""

from judging.probes.kinds import citations, drift, formats, recall, truncation
from judging.probes.kinds.probe import Probe

PROBES: dict[str, Probe] = {
    probe.name: probe
    for probe in (drift.PROBE, truncation.PROBE, citations.PROBE, formats.PROBE, recall.PROBE)
}
