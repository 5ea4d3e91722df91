import io
import json
import re
import socket
from dataclasses import replace
from ipaddress import ip_network

import pytest

from benchmark_hub.tools.documents import text_of
from benchmark_hub.tools.web import SearchDown, Web, may_read
from tests.benchmark_hub.support import Site, gaia_row, jsonl, parquet, zipped
from tests.support.provider import Script

HTML = {"Content-Type": "text/html; charset=utf-8"}
ONLY_FIRST = [ip_network("127.0.0.1/32")]


def read(url, allowed=(), **more):
    call = {"function": {"name": "read_page", "arguments": json.dumps({"url": url, **more})}}
    return Web(allowed=allowed).use([call])[0]


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.64.0.1"),
        *(
            "0.0.0.0",
            "224.0.0.1",
            "168.63.129.16",
            "::1",
            "::",
            "fd00::1",
            "fe80::1%eth0",
            "fec0::1",
        ),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_private_addresses_may_not_be_read(address):
    assert not may_read(address)


def test_public_and_allowed_addresses_may():
    assert all(map(may_read, ["93.184.216.34", "2606:4700::1111", "64:ff9b::5db8:d822"]))
    assert may_read("10.8.0.4", [ip_network("10.8.0.0/16")])


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_the_reader_never_connects_to_a_private_server(site, host):
    site.pages["/"] = b"secret"
    assert read(f"http://{host}:{site.server_port}/").startswith("Error")
    assert not site.requests


@pytest.fixture
def inner(site):
    """A second loopback server, which stands for a private one while `site` is allowed."""
    try:
        server = Site("127.0.0.2", site.server_port)
    except OSError:
        pytest.skip("this system has only one loopback address")
    with server:
        yield server


def test_a_redirect_to_a_private_server_is_refused(site, inner):
    site.pages["/"] = 302, {"Location": inner.url}, b""
    assert "private address" in read(site.url, ONLY_FIRST)
    assert (len(site.requests), inner.requests) == (1, [])


def test_a_name_that_turns_private_on_its_second_lookup_is_refused(site, inner, monkeypatch):
    answers, resolve = iter(["127.0.0.1", "127.0.0.2"]), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: resolve(next(answers), *a, **k))
    site.pages["/"] = b"public"
    url = f"http://rebinding.test:{site.server_port}/"
    assert read(url, ONLY_FIRST).endswith("public")
    assert "private address" in read(url, ONLY_FIRST)
    assert not inner.requests


def test_pages_come_as_text_in_parts_and_within_limits(site):
    html = "<script>x()</script><h1>Türme</h1><a href='/b'>more</a>\0"
    site.pages |= {"/": (200, HTML, html.encode()), "/long": b"a" * 12000 + b"end"}
    site.pages |= {"/huge": b"a" * 6 * 2**20, "/binary": b"\xff\xfe\x00"}
    site.pages["/loop"] = 302, {"Location": "/loop"}, b""
    assert read(site.url, ONLY_FIRST) == "Part 1 of 1.\n\nTürme\n=====\n\n[more](/b)\ufffd"
    assert read(f"{site.url}/long", ONLY_FIRST, part=2) == "Part 2 of 2.\n\nend"
    for path in ("/huge", "/binary", "/loop", "/missing"):
        assert read(site.url + path, ONLY_FIRST).startswith("Error")
    for url in ("file:///notes.txt", "http://", "http://[", 7):
        assert read(url).startswith("Error")


def test_office_files_are_read_as_text():
    import openpyxl

    book = openpyxl.Workbook()
    book.active["B2"] = 0
    book.active["C3"].fill = openpyxl.styles.PatternFill("solid", fgColor="FF00FF00")
    book.save(file := io.BytesIO())
    assert text_of(file.getvalue(), "a.xlsx") == "Sheet Sheet\nB2: 0\nC3:  (fill FF00FF00)"
    xml = '<d xmlns="w"><p><t>One </t><t>line</t></p><p><t>Two</t></p></d>'
    assert text_of(zipped({"word/document.xml": xml}), "a.docx") == "One line\nTwo"


def test_a_pdf_is_read_as_text(site):
    pdf = b"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 27>>stream
BT /F 9 Tf (1200 m) Tj ET \n
endstream endobj
trailer<</Root 1 0 R/Size 5>>
startxref
0
%%EOF"""
    site.pages["/paper"] = 200, {"Content-Type": "application/pdf"}, pdf
    assert read(f"{site.url}/paper", ONLY_FIRST).endswith("1200 m")


def uses(name, **arguments):
    return Script(tool_calls=[{"name": name, "arguments": arguments}])


def researcher(request):
    last = request.messages[-1]
    if last["role"] == "user":
        return uses("web_search", query="tower & height")
    if last["content"].startswith("["):
        return uses("read_page", url=json.loads(last["content"])[0]["url"])
    return f"FINAL ANSWER: {last['content'].split()[-1]}"


@pytest.fixture
def gaia(hub, site):
    site.pages["/search"] = json.dumps({"results": [{"url": f"{site.url}/tower"}]}).encode()
    site.pages["/tower"] = 200, HTML, b"<p>Its height is 1,200</p>"
    hub.api.patch("/api/v1/benchmark-settings/", {"search_url": site.url})
    return hub.load("gaia", parquet([gaia_row(), gaia_row("g2", Level="2")]))


def test_the_model_searches_reads_and_answers(hub, site, gaia, pages):
    arm = hub.arm(researcher, tools=True)
    assert hub.run(gaia, arm)["score"] == 0
    assert "private address" in hub.server.requests[-1].messages[-1]["content"]
    hub.api.patch("/api/v1/benchmark-settings/", {"private_networks": "127.0.0.1"})
    assert hub.run(gaia, arm)["score"] == 100
    roles = [message["role"] for message in hub.server.requests[-1].messages]
    assert roles == ["user", "assistant", "tool", "assistant", "tool"]
    assert site.requests[0][0] == "/search?q=tower+%26+height&format=json"


@pytest.mark.parametrize("kind", ["anthropic", "gemini", "openai-responses"])
def test_a_providers_reasoning_state_goes_back_with_the_tool_result(hub, gaia, kind):
    hub.provider.kind = kind
    hub.provider.save()
    turns = iter(
        [replace(uses("web_search", query="tower"), reasoning="Hm."), "FINAL ANSWER: 1200"]
    )
    assert hub.run(gaia, hub.arm(lambda request: next(turns), tools=True))["score"] == 100
    assert re.search("(?i)signature|encrypted_content", str(hub.server.requests[1].messages))


def test_a_broken_search_service_pauses_the_run_and_costs_no_marks(hub, site, gaia):
    hub.api.patch("/api/v1/benchmark-settings/", {"private_networks": "127.0.0.1"})
    working, site.pages["/search"] = site.pages["/search"], (403, {}, b"")
    run = hub.run(gaia, hub.arm(researcher, tools=True))
    assert run["status"] == "paused"
    assert "403" in run["reason"]
    site.pages["/search"] = working
    hub.post(f"benchmark-runs/{run['id']}/resume")
    assert (hub.settled(run["id"])["score"], len(hub.server.requests)) == (100, 3)


def test_a_model_that_never_stops_runs_out_of_turns(hub, gaia):
    run = hub.run(gaia, hub.arm(uses("no_such_tool"), tools=True))
    assert (run["marks"], len(hub.server.requests)) == ({"unreadable": 1}, 12)
    assert "final answer now" in hub.server.requests[-1].prompt


def test_without_tools_gaia_is_not_applicable_and_free(hub, gaia):
    hub.run(gaia, arm := hub.arm())
    assert [(row["score"], row["n"]) for row in hub.rows(arm)] == [(None, 0)]
    assert not hub.server.requests


def test_attachments_are_shown_or_their_question_is_skipped(hub):
    rows = [gaia_row(name, file_name=name) for name in ("a.txt", "b.mp3", "c.png", "missing.txt")]
    files = {
        "metadata.jsonl": jsonl(rows),
        "a.txt": "1200",
        "b.mp3": b"\xff\xfb",
        "c.png": b"\x89PNG",
    }
    benchmark = hub.load(
        "gaia", zipped({f"validation/{name}": data for name, data in files.items()})
    )
    run = hub.run(benchmark, hub.arm("FINAL ANSWER: 1200", tools=True))
    assert run["marks"] == {"correct": 1, "skipped": 3}
    assert "a.txt:\n1200" in hub.server.requests[0].prompt
    assert [note["flag"] for note in run["notes"]] == ["no search"]


def search(site, query, **reply):
    site.pages["/search"] = json.dumps(reply).encode()
    call = {"function": {"name": "web_search", "arguments": json.dumps({"query": query})}}
    return json.loads(Web(site.url).use([call])[0])


def test_a_search_service_whose_engines_are_all_blocked_is_down(site):
    assert search(site, "tower", results=[]) == []
    with pytest.raises(SearchDown, match="google: CAPTCHA"):
        search(site, "tower", results=[], unresponsive_engines=[["google", "CAPTCHA"]])


def test_a_search_sends_no_bang_and_drops_hits_without_an_address(site):
    hits = [{"url": None, "title": "An answer box"}, {"url": site.url}]
    assert search(site, "!!g tower!", results=hits) == hits[1:]
    assert site.requests[0][0] == "/search?q=g+tower%21&format=json"
