"""Another tool's finds, in a Python of its own: python peers.py NAME < texts.json > spans.json

It needs presidio-analyzer with spaCy's en_core_web_lg, and torch and transformers.
Each tool runs as its own documentation starts it. All that it finds counts, whatever the label.
"""

import json
import resource
import sys
import time
from collections.abc import Callable

Finder = Callable[[str], list[tuple[int, int]]]


def presidio() -> Finder:
    import tldextract
    from presidio_analyzer import AnalyzerEngine

    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=())  # its own copy, not a download
    engine = AnalyzerEngine()
    return lambda text: [(each.start, each.end) for each in engine.analyze(text, "en")]


def privacy_filter() -> Finder:
    from transformers import pipeline

    classify = pipeline("token-classification", "openai/privacy-filter", dtype="float32")
    return lambda text: [(int(each["start"]), int(each["end"])) for each in classify(text)]


PEERS = {"Presidio": presidio, "privacy-filter": privacy_filter}

if __name__ == "__main__":
    find, texts = PEERS[sys.argv[1]](), json.load(sys.stdin)
    started = time.process_time()
    spans = list(map(find, texts))
    seconds, memory = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF)
    json.dump(
        {"spans": spans, "seconds": seconds, "megabytes": memory.ru_maxrss / 1024}, sys.stdout
    )
