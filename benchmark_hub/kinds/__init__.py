"""The benchmarks, each with its format and scoring rule. Nothing here touches the database."""

from benchmark_hub.kinds.abstention import Abstention
from benchmark_hub.kinds.arc import ArcAgi2
from benchmark_hub.kinds.base import Kind, Original, Public
from benchmark_hub.kinds.choices import GpqaDiamond, MmluPro, SimpleBench
from benchmark_hub.kinds.gaia import Gaia
from benchmark_hub.kinds.hle import Hle
from benchmark_hub.kinds.integrity import Integrity
from benchmark_hub.kinds.thinking import Thinking

HEADLINE = Thinking()
ORIGINAL: dict[str, Original] = {kind.slug: kind for kind in (HEADLINE, Integrity(), Abstention())}
PUBLIC: dict[str, Public] = {
    kind.slug: kind for kind in (ArcAgi2(), Hle(), Gaia(), SimpleBench(), GpqaDiamond(), MmluPro())
}
KINDS: dict[str, Kind] = {**ORIGINAL, **PUBLIC}
