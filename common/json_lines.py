"""JSON Lines as a download, streamed so that none is held whole."""

from collections.abc import Iterable, Iterator

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

MEDIA_TYPE = "application/jsonl"
CHUNK_BYTES = 1 << 16  # each piece of a response costs a system call


def lines_response(filename: str, lines: Iterable[bytes]) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        _chunks(lines),
        content_type=f"{MEDIA_TYPE}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename)},
    )


def _chunks(lines: Iterable[bytes]) -> Iterator[bytes]:
    chunk = bytearray()
    for line in lines:
        chunk += line
        if len(chunk) >= CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)
