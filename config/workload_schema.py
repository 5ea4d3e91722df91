"""Writes the client's JSON Schema of `unseat.yaml`: `python -m config.workload_schema`.

The policy, the checks and an import's options are declared elsewhere, and are taken from there.
Run it after changing any of them. A new key also goes in `judging/api/applying.py`.
"""

import json
from typing import Any, get_args

from replay_sets.checks.catalog import KINDS, Check, Search
from reviews.policy import Policy
from unseat.records import Privacy
from unseat.shared.import_options import OPTIONS, Kind, Option
from unseat.workload_file import SCHEMA

Schema = dict[str, Any]

CONTESTANT = "PROVIDER/MODEL, an address, FILE.py:FUNCTION, or one of your models."
ENDPOINT_ONLY = ("headers", "request_template", "answer_path")


def _of(kind: str | list[str], description: str, **rules: Any) -> Schema:
    return {"type": kind, "description": description, **rules}


def _text(description: str, **rules: Any) -> Schema:
    return _of("string", description, **rules)


def _texts(description: str) -> Schema:
    return _of("array", description, items={"type": "string"})


def _keys(description: str, properties: Schema, **rules: Any) -> Schema:
    return _of("object", description, properties=properties, additionalProperties=False, **rules)


def _text_or_file(name: str, description: str) -> Schema:
    return {name: _text(description), f"{name}_file": _text(f"A file that holds `{name}`.")}


def _secret(description: str) -> Schema:
    return _text(
        f"{description} Name its variable, as in ${{MY_KEY}}. Without it, the stored one stays.",
        pattern=r"^\$\{[A-Za-z_][A-Za-z0-9_]*\}$",
        patternErrorMessage="must name a variable, as in ${MY_KEY}."
        " A key does not belong in this file.",
    )


def _headers() -> Schema:
    description = "Sent with each call. Name a secret by its variable: Bearer ${MY_KEY}."
    return _of("object", description, additionalProperties={"type": "string"})


def _provider() -> Schema:
    kinds = ["openai", "openai-responses", "anthropic", "gemini"]
    return _keys(
        "A model server. What is left out stays as it is.",
        {
            "kind": _text("Its API's format; openai by default.", enum=kinds),
            "base_url": _text("Up to and including the version, such as …/v1."),
            "api_key": _secret("Its key."),
            "headers": _headers(),
            "max_concurrency": _of("integer", "Calls at once."),
            "requests_per_minute": _of("integer", "The most that it is sent."),
            "timeout": _of("integer", "Seconds for a whole answer."),
            "api_version": _text("Azure's, which selects its addressing."),
        },
        required=["base_url"],
    )


def _arm() -> Schema:
    rates = {
        "input": "USD for a million input tokens.",
        "output": "USD for a million output tokens.",
        "cached_input": "USD for a million cached input tokens.",
        "cache_write": "USD for a million tokens written to the cache.",
        "per_call": "USD for each call.",
    }
    price = {name: _of("number", text, minimum=0) for name, text in rates.items()}
    return _keys(
        "A model, an endpoint or a function, with its settings.",
        {
            "model": _text("PROVIDER/MODEL, or the name of a model that the installation has."),
            "url": _text(
                "An endpoint of your application.",
                pattern=r"^(https?://|\$\{)",
                patternErrorMessage="must start with http:// or https://.",
            ),
            "function": _text(
                "A Python function of your application, as FILE.py:FUNCTION.",
                pattern=r"\.py:[^:]+$",
                patternErrorMessage="must be FILE.py:FUNCTION.",
            ),
            **_text_or_file("system_prompt", "Replaces each prompt's own."),
            "temperature": _of("number", "Without it, none is sent."),
            "reasoning": _text("An effort, such as low, or a number of tokens."),
            "max_tokens": _of("integer", "The completion budget."),
            "vision": _of("boolean", "Whether it takes images."),
            "tools": _of("boolean", "Whether it takes tools."),
            "version": _text("An application's. Each counts as a model, and is sent as `model`."),
            "headers": _headers(),
            "request_template": _of(["object", "string"], "The body that the endpoint expects."),
            "answer_path": _text("Where the answer is in the endpoint's reply, in JMESPath."),
            "max_concurrency": _of("integer", "Calls to the application at once."),
            "timeout": _of("integer", "Seconds for the application's answer."),
            "price": _keys("Without it, the price in force stays.", price),
        },
        oneOf=[{"required": [key]} for key in ("model", "url", "function")],
        dependentRequired={key: ["url"] for key in ENDPOINT_ONLY},
    )


def _import_option(name: str, option: Option) -> Schema:
    match option.kind:
        case Kind.TEMPLATE:
            return _text_or_file(name, option.help)
        case Kind.LINES:
            return {name: _texts(option.help.removesuffix(" One a line."))}
    types = {Kind.SWITCH: "boolean", Kind.INTEGER: "integer", Kind.DOLLARS: "number"}
    return {name: _of(types.get(option.kind, "string"), option.help)}


def _fields(model: type[Policy | Check]) -> Schema:
    fields = model.model_json_schema()["properties"]
    return {name: {k: v for k, v in its.items() if k != "title"} for name, its in fields.items()}


def _check() -> Schema:
    def of_kind(name: str, kind: type[Check]) -> Schema:
        fields: Any = {"type": {}} | _fields(kind)
        if issubclass(kind, Search):
            fields["value"] = {"type": ["string", "array"], "items": {"type": "string"}}
        return {
            "if": {"properties": {"type": {"const": name}}, "required": ["type"]},
            "then": {"properties": fields, "additionalProperties": False},
        }

    return {
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"enum": list(KINDS)}},
        "allOf": [of_kind(name, kind) for name, kind in KINDS.items()],
    }


def _rubric() -> Schema:
    criterion = {"text": _text("What earns the points."), "points": _of("number", "At most.")}
    criteria = _keys("A criterion.", criterion, required=list(criterion))
    fields = {
        "judge": _text(f"Who scores. {CONTESTANT}"),
        "pass_mark": _of("number", "The points that an accepted answer needs."),
        "criteria": _of("array", "What is scored.", items=criteria, minItems=1),
    }
    return _keys("Has a judge score each answer.", fields, required=list(fields))


def schema() -> Schema:
    options = {k: v for name, its in OPTIONS.items() for k, v in _import_option(name, its).items()}
    endpoint = {"url": _text("Each answer is posted to it."), "token": _secret("Its token.")}
    fields = {
        "workload": _text("Its name in the installation."),
        "prompts": _text("A file of prompts."),
        "privacy": _text("What happens to private data in them.", enum=list(get_args(Privacy))),
        "import_options": _keys("How the prompts are read.", options),
        "incumbent": _text(f"Today's default. {CONTESTANT}"),
        "challengers": _texts(f"What `evaluate` and `check` set against it. Each is {CONTESTANT}"),
        "judge": _text("The LLM judge: PROVIDER/MODEL, or one of your models."),
        "arms": _of("object", "Models with settings, by name.", additionalProperties=_arm()),
        "providers": _of("object", "Your own, by name.", additionalProperties=_provider()),
        **_text_or_file("guidelines", "What makes an answer better, for reviewers and the judge."),
        **_text_or_file("judge_instructions", "In place of those that Unseat gives the judge."),
        "shown_metadata": _texts("Columns of the prompts that reviewers and the judge see."),
        "checks": _of("array", "What every answer must pass.", items=_check()),
        "rubric": _rubric(),
        "scoring_endpoint": _keys("Your own, in place of a rubric.", endpoint, required=["url"]),
        "detect_refusals": _of("boolean", "Whether a refusal in words counts as a failure."),
        "monthly_volume": _of("integer", "Requests a month, to work out each model's bill."),
        "policy": _keys("The rules of a contest.", _fields(Policy)),
    }
    required = ["workload", "prompts", "privacy", "incumbent"]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **_keys("One workload of Unseat.", fields, title="unseat.yaml", required=required),
    }


if __name__ == "__main__":
    SCHEMA.write_text(json.dumps(schema(), indent=2) + "\n")
