"""Log lines: JSON, or plain text on a terminal. They hold no keys, prompts or sign-in links.

Our own messages name rows by id. What libraries add is cleaned here: an exception's text can
quote any data, so it is left out, and so are secrets in URLs.
"""

import copy
import json
import logging
import re
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

# Their texts are about connections and disks, never about data.
TELLING_ERRORS = ("OSError", "OperationalError", "InterfaceError", "RedisError", "WorkerLostError")
URL_SECRETS = re.compile(
    r"(?<=://)[^/\s@]+(?=@)"  # a user and password
    r"|(?<=/)(?!unseat-)[\w:-]{24,}"  # a token in a path
    r"|(?<=\?)[\w%-]+=\S+"  # a query
)


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": URL_SECRETS.sub("…", _message(record)),
        }
        if status := getattr(record, "status_code", None):
            line["status"] = status
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = _describe(error)
            frames = traceback.extract_tb(record.exc_info[2])
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        if not sys.stderr.isatty():
            return json.dumps(line)
        head = f"{line['time'][11:19]} {line['level']}: {line['message']} {line.get('error', '')}"
        return "\n  ".join([head, *line.get("stack", [])])


def not_a_health_probe(record: logging.LogRecord) -> bool:
    return getattr(getattr(record, "request", None), "path", None) != "/healthz"


def _message(record: logging.LogRecord) -> str:
    record = copy.copy(record)
    if isinstance(record.args, tuple):
        record.args = tuple(
            _describe(a) if isinstance(a, BaseException) else a for a in record.args
        )
    elif record.args and "exc" in record.args:  # Celery's report of a failed task
        record.args = {**record.args, "exc": "error"}
    return record.getMessage()


def _describe(error: BaseException) -> str:
    kind = type(error)
    if any(base.__name__ in TELLING_ERRORS for base in kind.__mro__):
        return URL_SECRETS.sub("…", f"{kind.__name__}: {error}".partition("\n")[0])
    return kind.__name__
