"""On a real installation, a scrubbed file's text is nowhere on the disk, in Redis or in a log."""

import json
import os

from replay_sets.vault import BLOCK, Spool

PRIVATE, PUBLIC = "quillfeather.z@canary.org", "plainly-kept-canary"
READ_EVERYTHING = """
from django.core.cache import cache
from django.db import connection
connection.cursor().execute("CHECKPOINT")
redis = cache._cache.get_client()
redis.config_set("rdbcompression", "no")
print([redis.dump(key) for key in redis.keys()])
"""


def test_the_original_is_gone_once_the_command_has_built_the_set(installation, tmp_path):
    file = tmp_path / "log.jsonl"
    file.write_text(json.dumps({"prompt": f"Write to {PRIVATE} about {PUBLIC}."}))
    made = installation.run("set", "import", file, "--privacy", "scrub", "--json")
    assert made.returncode == 0, made.stderr
    assert json.loads(made.stdout)["report"]["replaced"] == {"e-mail address": 1}

    assert PRIVATE not in installation.manage("shell", "-c", READ_EVERYTHING).stdout
    found = {PRIVATE: set(), PUBLIC: set()}
    for folder, _, names in os.walk(installation.directory):
        for path in (installation.directory / folder / name for name in names):
            content = path.read_bytes() if path.is_file() else b""
            for canary in found:
                if canary.encode() in content:
                    found[canary].add(path.parent.name)
    assert "pg_wal" in found[PUBLIC], "the search must be able to see stored text"
    assert not found[PRIVATE]


def test_an_upload_reaches_the_disk_only_encrypted():
    spool, content = Spool(), PRIVATE.encode() * (BLOCK // 10)
    spool.write(content)
    assert spool.reader().read() == content
    spool.disk.seek(0)
    on_disk = spool.disk.read()
    assert len(on_disk) > 2 * BLOCK and PRIVATE.encode() not in on_disk
