"""The tables of verdicts, checks, the judge, probes, latency samples and webhooks."""

from judging.models.checks import Check
from judging.models.gates import Gate, Status
from judging.models.judge import Briefing, Judgment
from judging.models.latency import LatencySample
from judging.models.probes import Finding, ProbeRun, ProbeSet
from judging.models.verdicts import DefaultChange, Notice, RefreshRequest, SampleBill, Verdict
from judging.models.webhooks import Delivery, Event, Webhook

__all__ = [
    "Briefing",
    "Check",
    "DefaultChange",
    "Delivery",
    "Event",
    "Finding",
    "Gate",
    "Judgment",
    "LatencySample",
    "Notice",
    "ProbeRun",
    "ProbeSet",
    "RefreshRequest",
    "SampleBill",
    "Status",
    "Verdict",
    "Webhook",
]
