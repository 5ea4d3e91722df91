import json

from tests.benchmark_hub.support import jsonl, mmlu_rows


def test_a_file_is_loaded_priced_run_and_scored_from_a_terminal(
    installation, model_server, tmp_path
):
    model_server.answer = lambda request: "The answer is (B)"
    (file := tmp_path / "test.jsonl").write_bytes(jsonl(mmlu_rows()))
    with installation.client() as api:
        provider = {"name": "bench", "kind": "openai", "base_url": model_server.url}
        assert api.post("providers/", json=provider).status_code == 201
    command = ["benchmark", "run", "mmlu-pro", "--arm", "bench/model"]

    declined = installation.run(*command, "--file", file, input="n\n")
    assert "6 items, about 6 calls" in declined.stderr
    assert (declined.returncode, model_server.requests) == (1, [])

    done = installation.run(*command, "--yes", "--json")
    assert json.loads(done.stdout)["score"] == 100
    assert "100 % correct (61 to 100, n = 6)" in installation.run("benchmark", "scores").stdout
