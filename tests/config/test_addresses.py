import pytest

from config.installation.addresses import address_of, origin
from config.installation.errors import Problem


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" HTTPS://Unseat.Example.com:443/ ", "https://unseat.example.com"),
        ("http://example.com:443", "http://example.com:443"),
        ("http://[::1]:80", "http://[::1]"),
        ("https://bücher.example", "https://xn--bcher-kva.example"),
    ],
)
def test_a_public_url_is_written_as_browsers_send_it(typed, meant):
    assert origin(typed) == meant


@pytest.mark.parametrize(
    "typed",
    [
        "example.com",
        "ftp://a",
        "https://",
        "https://a/unseat",
        "http://a:b",
        "http://me@a",
        "http://[",
    ],
)
def test_other_public_urls_are_refused(typed):
    with pytest.raises(Problem, match="public URL"):
        origin(typed)


def test_commands_use_loopback_when_it_listens_everywhere():
    address = address_of("0.0.0.0", 8100, None)
    assert address.local_url == "http://127.0.0.1:8100"
    assert "0.0.0.0" not in address.public_url
