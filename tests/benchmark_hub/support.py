"""Made-up items in the publishers' formats, a web site on loopback, and the hub over REST."""

import csv
import io
import json
import threading
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support import make
from tests.support.worker import settle

PIXEL = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="  # noqa: E501


def jsonl(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def parquet(rows):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


def table(rows):
    writer = csv.DictWriter(file := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue().encode()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def mmlu_rows(count=6):
    return [
        {
            "question_id": number,
            "question": f"Question {number}?",
            "options": ["no", "yes", "never"],
            "answer": "B",
            "answer_index": 1,
            "category": ["law", "math"][number % 2],
        }
        for number in range(count)
    ]


def gpqa_rows(count=8):
    wrong = {f"Incorrect Answer {number}": f"wrong {number}" for number in (1, 2, 3)}
    return [{"Question": f"Why {n}?", "Correct Answer": "right\n", **wrong} for n in range(count)]


def hle_rows():
    return [
        {"id": f"h{n}", "question": f"Riddle {n}", "answer": str(n), "image": "" if n else PIXEL}
        for n in range(4)
    ]


def gaia_row(key="g1", **fields):
    question = {"Question": "How tall is the tower?", "Final answer": "1200", "file_name": ""}
    return {"task_id": key, "Level": "1", **question, **fields}


def arc_task(*outputs):
    tests = [{"input": [[number]], "output": grid} for number, grid in enumerate(outputs)]
    return json.dumps({"train": [{"input": [[9]], "output": [[8]]}], "test": tests}).encode()


class Hub:
    def __init__(self, api, server):
        self.api, self.server, self.models = api, server, {}
        self.provider = make.provider(server.url)
        server.answer = lambda request: self.models[request.model](request)

    def arm(self, answer="The answer is (B)", **fields):
        model = fields.pop("model", f"model-{len(self.models)}")
        self.models[model] = answer if callable(answer) else lambda request: answer
        return make.arm(model, self.provider, **fields)

    def upload(self, kind, content=None, name="items"):
        file = {"file": SimpleUploadedFile(name, content)} if content else {}
        return self.api.post("/api/v1/benchmarks/", {"kind": kind, **file}, format="multipart")

    def load(self, kind="mmlu-pro", content=None, name="items"):
        if kind == "mmlu-pro":
            content = content or jsonl(mmlu_rows())
        response = self.upload(kind, content, name)
        assert response.status_code == 201, response.json()
        return response.json()["id"]

    def post(self, path, **body):
        body = {name: getattr(value, "pk", value) for name, value in body.items()}
        return self.api.post(f"/api/v1/{path}/", body)

    def start(self, benchmark, arm, **options):
        response = self.post("benchmark-runs", benchmark=benchmark, arm=arm, **options)
        assert response.status_code == 201, response.json()
        return response.json()["id"]

    def settled(self, run):
        settle()
        return self.api.get(f"/api/v1/benchmark-runs/{run}/").json()

    def run(self, benchmark, arm, **options):
        return self.settled(self.start(benchmark, arm, **options))

    def rows(self, arm):
        return self.api.get(f"/api/v1/scorecards/{arm.pk}/").json()["rows"]

    def import_score(self, arm, **fields):
        source = {"source_url": "https://example.org/board", "imported_on": "2025-01-31"}
        given = {"arm": arm, "benchmark": "mmlu-pro", "score": 71.5, **source, **fields}
        return self.post("imported-scores", **{k: v for k, v in given.items() if v is not None})


class SiteHandler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        page = self.server.pages.get(self.path.partition("?")[0], (404, {}, b""))
        status, headers, body = page if isinstance(page, tuple) else (200, {}, page)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)


class Site(ThreadingHTTPServer):
    """`pages` maps a path to a body, or to a status, headers and a body."""

    def __init__(self, host="127.0.0.1", port=0):
        super().__init__((host, port), SiteHandler)
        self.url, self.pages, self.requests = f"http://{host}:{self.server_port}", {}, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
