"""However a stream is split, cut or garbled, the reply is right or a stated failure."""

import asyncio
import json
from contextlib import nullcontext
from itertools import pairwise
from types import SimpleNamespace

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models_registry.wire import client
from models_registry.wire.errors import classify
from models_registry.wire.sse import Events
from models_registry.wire.text import storable
from models_registry.wire.types import Outcome, Target
from tests.models_registry.calling import QUESTION
from tests.support import provider_formats
from tests.support.provider import Received, Script

every_format = pytest.mark.parametrize("kind", client.FORMATS)

any_text = st.text(st.characters(codec=None) | st.sampled_from("\0\r\n\u2028\x85\ud83d\ude42"))
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(any_text, inner, max_size=2),
    max_leaves=4,
)
cuts = st.lists(st.integers(0, 4000), max_size=12)
FULL = Script("It is Paris.", reasoning="Hmm", tool_calls=[{"name": "f", "arguments": {"x": 1}}])


def target(kind):
    return Target(kind, "http://model.invalid/v1", "m")


def stream(kind, script):
    path = client.FORMATS[kind].url(target(kind))
    request = Received(path, {}, {"model": "m", "messages": QUESTION.messages})
    return b"".join(provider_formats.stream(request, script))


def split(data, places):
    places = sorted({0, len(data), *(place % (len(data) + 1) for place in places)})
    return [data[start:end] for start, end in pairwise(places)]


def receive(kind, reads):
    """Through the whole client, with each read arriving exactly as given."""
    left = filter(None, reads)

    async def readany():
        return next(left, b"")

    async def send(*_):
        content = SimpleNamespace(readany=readany)
        return nullcontext(SimpleNamespace(status=200, headers={}, content=content))

    return asyncio.run(client.send(SimpleNamespace(send=send), target(kind), QUESTION))


def assert_sound(reply):
    assert "worker's log" not in reply.detail
    assert reply.detail or reply.outcome is not Outcome.ERROR
    assert b"\\u0000" not in orjson.dumps(reply).replace(b"\\\\", b"")
    assert all(0 <= tokens < 2**40 for tokens in vars(reply.usage).values())


@given(
    st.lists(st.lists(st.text("ab \u2028:é", min_size=1).map("[{}]".format), min_size=1)),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
    cuts,
)
def test_events_do_not_depend_on_line_ends_or_reads(events, newline, mark, places):
    written = ["".join(f"data:{line}\n: ping\n" for line in lines) for lines in events]
    data = (mark + "\n".join(written)).replace("\n", newline).encode()
    parser = Events()
    found = [event for read in split(data, places) for event in parser.feed(read)]
    assert found + parser.close() == ["\n".join(lines).encode() for lines in events]


@every_format
@given(deltas=st.lists(any_text, max_size=5), places=cuts)
def test_any_text_arrives_intact_however_it_is_split(kind, deltas, places):
    reply = receive(kind, split(stream(kind, Script(["A", *deltas])), places))
    assert (reply.outcome, reply.text) == (Outcome.OK, storable("A" + "".join(deltas)))
    assert_sound(reply)


@every_format
def test_a_cut_stream_is_never_a_short_answer(kind):
    data = stream(kind, FULL)
    whole = receive(kind, [data])
    for end in range(0, len(data), 17):
        reply = receive(kind, [data[:end]])
        assert reply.fault or (reply.text, reply.tool_calls) == (whole.text, whole.tool_calls)


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value) * isinstance(value, list))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


@every_format
@given(changes=st.lists(st.tuples(st.integers(0, 1000), any_json), min_size=1, max_size=4))
def test_events_of_the_wrong_shape_give_a_storable_reply(kind, changes):
    data = Events().feed(stream(kind, FULL))
    events = [json.loads(each) for each in data if each != b"[DONE]"]
    for number, value in changes:
        places = list(places_in(events))
        holder, key = places[number * 7919 % len(places)]
        holder[key] = value
    assert_sound(receive(kind, [provider_formats.event(event) for event in events]))


@every_format
@given(place=st.integers(0, 4000), noise=st.binary(min_size=1, max_size=8))
def test_garbled_bytes_give_a_storable_reply(kind, place, noise):
    data = stream(kind, FULL)
    place %= len(data)
    assert_sound(receive(kind, [data[:place], noise, data[place + 1 :]]))


@given(st.integers(200, 599), any_json, any_text)
def test_any_error_is_classified(status, body, wait):
    assert_sound(classify(status, {"retry-after": wait}, {"error": body}, target("openai")))


def test_an_error_nested_past_the_stack_is_classified():
    assert_sound(receive("openai", [b'data: {"error": %b}\n\n' % (b"[" * 1000 + b"]" * 1000)]))
