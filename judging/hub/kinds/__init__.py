"""The benchmarks, each with its format and scoring rule. Nothing here touches the database."""

from judging.hub.kinds.abstention import Abstention
from judging.hub.kinds.arc import ArcAgi2
from judging.hub.kinds.base import Adopted, Kind, Original
from judging.hub.kinds.choices import GpqaDiamond, MmluPro, SimpleBench
from judging.hub.kinds.gaia import Gaia
from judging.hub.kinds.hle import Hle
from judging.hub.kinds.integrity import Integrity
from judging.hub.kinds.thinking import Thinking

HEADLINE = Thinking()
ORIGINAL: dict[str, Original] = {kind.slug: kind for kind in (HEADLINE, Integrity(), Abstention())}
ADOPTED: dict[str, Adopted] = {
    kind.slug: kind for kind in (ArcAgi2(), Hle(), Gaia(), SimpleBench(), GpqaDiamond(), MmluPro())
}
KINDS: dict[str, Kind] = {**ORIGINAL, **ADOPTED}
