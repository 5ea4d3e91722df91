"""Processor time to decode and read one span of a chat call, in batches of 512.

python -m benchmarks.span_reading

A span of 2 to 4 KB took 0.1 to 0.2 ms as protobuf, and up to 0.35 ms as JSON, on one core of a busy
two-core virtual machine.
"""

import gzip
import json
import time
from base64 import b64encode

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from replay_sets.reading.live import LoggedCall, calls_in_traces
from tests.support import traces

BATCH, ROUNDS = 512, 7
LIBRARIES = ("official", "openinference", "openllmetry-0.47", "litellm-otel", "vercel-ai-6")
SYSTEM = "Answer briefly, and say where in the manual the answer can be found. " * 15


def batch(library: str) -> dict:
    """Copies of the first span that it really sent, with a system prompt of 1,000 characters."""
    with gzip.open(traces.RECORDED / f"{library}.jsonl.gz", "rt") as file:
        export = json.loads(file.readline().replace(traces.SYSTEM["content"], SYSTEM))
    first, group = traces.spans_of(export)[0], export["resourceSpans"][0]
    spans = [first | {"spanId": f"{number + 1:016x}"} for number in range(BATCH)]
    return {"resourceSpans": [group | {"scopeSpans": [{"spans": spans}]}]}


def as_protobuf(export: dict) -> bytes:
    for span in traces.spans_of(export):
        for name in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[name] = b64encode(bytes.fromhex(span[name])).decode()
    return ParseDict(export, TracesData()).SerializeToString()


def milliseconds(body: bytes, kind: str) -> float:
    start = time.process_time()
    taken = sum(isinstance(call, LoggedCall) for call in calls_in_traces(body, kind))
    assert taken == BATCH
    return (time.process_time() - start) * 1000 / BATCH


def main() -> None:
    print("library: bytes a span in protobuf, then the median ms a span for protobuf and for JSON")
    for library in LIBRARIES:
        export = batch(library)
        bodies = {traces.JSON: json.dumps(export).encode(), "protobuf": as_protobuf(export)}
        medians = [
            sorted(milliseconds(bodies[kind], kind) for _ in range(ROUNDS))[ROUNDS // 2]
            for kind in reversed(bodies)
        ]
        print(f"{library}: {len(bodies['protobuf']) // BATCH}", *(f"{ms:.2f}" for ms in medians))


if __name__ == "__main__":
    main()
