"""Answers that real models gave, from the folder of the `public_data` fixture."""

import gzip
import json


def published_answers(folder):
    """Each is a prompt and an answer to it."""
    found = []
    for path in sorted(folder.glob("arena-hard/v0.1/model_answer/*.gz")):
        for line in gzip.decompress(path.read_bytes()).splitlines():
            asked, answered = json.loads(line)["messages"]
            found.append((asked["content"], answered["content"]["answer"]))
    for path in folder.glob("ifeval/input_response_*.jsonl"):
        rows = map(json.loads, path.read_bytes().splitlines())
        found += [(row["prompt"], row["response"]) for row in rows]
    for path in sorted(folder.glob("llmbar/**/dataset.json")):
        rows = json.loads(path.read_bytes())
        found += [(row["input"], row[f"output_{side}"]) for row in rows for side in "12"]
    for row in json.loads((folder / "pandalm/testset-v1.json").read_bytes()):
        asked = f"{row['instruction']}\n{row['input']}"
        found += [(asked, str(row[f"response{side}"])) for side in "12"]
    return list(dict.fromkeys(found))
