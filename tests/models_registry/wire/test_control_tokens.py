"""The samples are model-written, after the models' chat templates."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models_registry.wire import chat
from models_registry.wire.control_tokens import REASONING, mentions, visible_answer
from models_registry.wire.types import Request
from tests.models_registry.calling import call
from tests.support.provider import Script

REPORTED = json.loads((Path(__file__).parents[2] / "reported/reasoning.json").read_text())
HARMONY = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
MARKED_UP = [
    *REPORTED.values(),
    *(f"{opener}Hm, a city.{closer}\n\nOslo." for opener, closer in REASONING.items()),
    "<THINK>Hm.</THINK>Oslo.",
    "<Think>Hm.</think>Oslo.",
    "<|think|>Hm.<|/think|>Oslo.",
    "Hm.<|/think|>Oslo.",
    "\ufeff<think>Hm.</think>Oslo.",
    "Hm. ```python\nx=1\n</think>\n\nOslo.",
    "Hm.[/THINK]Oslo.</s>",
    "Hm.\n</thought>\n\nOslo.[|endofturn|]",
    "Let me recall </think>\n\nOslo.",
    "I will say:\n</think>\nOslo.",
    "<think> The user wants a city. </think> Oslo.",
    "<think>Hm.</think><think>Again.</think>Oslo.</think>",
    "<think>I must not write `</think>` or the </think> tag yet.\n```\n</think>Oslo.",
    "<think>\nHm.\n</think>\n<answer>\nOslo.\n</answer>",
    "<think>Hm.</think><response>Oslo.</response><|end_of_text|>",
    "<think>Hm.</think><answer><|begin_of_box|>Oslo.<|end_of_box|></answer>",
    "Oslo.\n<think>Was that right?</think>",
    "<|channel>thought\nHm.\n<channel|>Oslo.<turn|>",
    f"<|start|>assistant{HARMONY}<|channel|>final<|message|>Oslo.<|return|>",
    f"{HARMONY}<|channel|>commentary<|message|>Looking.<|end|><|start|>assistant"
    "<|channel|>final <|constrain|>json<|message|>Oslo.",
    "Hm.<|end|><|start|>assistant<|channel|>final<|message|>Oslo.",
    "<|channel|>final<|message|>Oslo.",
    "analysisThe user wants a city.assistantfinalOslo.",
    " to=self<|message|>Hm.<|eom|><|start|>assistant to=user<|message|>Oslo.<|eot|>",
    "Hm.<|close|>think<|sep|><|open|>response<|sep|>Oslo.<|close|>response<|sep|><|end_of_msg|>",
    "<|think|>Hm.<|end|><|begin|>assistant<|content|>Oslo.<|end|>",
    "<|content_thinking|>Hm.<|end_message|><|message_model|><|content_text|>Oslo.<|end_message|>",
    "<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>Oslo.<|END_RESPONSE|>",
    "<|begin_of_thought|>\nHm.\n<|end_of_thought|>\n<|begin_of_solution|>\nOslo.\n<|end_of_solution|>",
    "Here are my reasoning steps:\nHm.\n[BEGIN FINAL RESPONSE]\nOslo.\n[END FINAL RESPONSE]",
    "<|im_start|>assistant\nOslo.<|im_end|>\n<|im_start|>user\nAnd Sweden?<|im_end|>",
    "<|start_header_id|>assistant<|end_header_id|>\n\nOslo.<|eot_id|>",
    "<start_of_turn>model\nOslo.<end_of_turn>\n<eos>",
    "Oslo.<｜end▁of▁sentence｜>",
    "<s> Oslo. </s>",
    "<think> a city, then </think> Oslo.<seed:eos>",
    "Oslo.<|endoftext|>Human: and Sweden?",
]


def shown(text, prompt="What is the capital of Norway?", role="user", **options):
    return visible_answer(
        text, lambda: mentions([{"role": role, "content": prompt}]), **options
    ).text


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_only_the_answer_shows_and_is_the_first_token_however_it_is_split(size):
    for text in MARKED_UP:
        reader = chat.Reader(Request([{"role": "user", "content": "Which city?"}]))
        for at in range(0, len(text), size):
            delta = {"delta": {"content": text[at : at + size]}, "finish_reason": "stop"}
            reader.read_event({"choices": [delta]}, at // size)
        reply = reader.reply(budget=1000)
        assert (reply.text, reply.ttft_ms) == ("Oslo.", text.index("Oslo") // size * 1000), text


@pytest.mark.parametrize("kind", ["openai", "openai-responses", "anthropic", "gemini"])
def test_every_format_is_cleaned(model_server, kind):
    assert call(model_server, Script(list(REPORTED["harmony"])), kind=kind).text == "Oslo."


@pytest.mark.parametrize(
    "text",
    [
        "The </think> tag ends it.",
        "[THINK] opens the reasoning and [/THINK] closes it.",
        "[THINK] Before you speak",
        "<|im_end|> marks the end of a turn.",
        "Each turn ends with <|im_end|>",
        "Each turn ends with <|im_end|>.",
        "It is **<|eot_id|>** (or <|end_of_text|>).",
        "The token is:\n\n<|im_end|>",
        "A turn looks like this:\n<|im_start|>user\nHi!<|im_end|>",
        "Two matter.\n- <|im_start|>\n- <|im_end|>",
        "| token | use |\n|---|---|\n| <|im_end|> | ends a turn |",
        "```\n<|channel|>analysis<|message|>x<|end|>\n```",
        "```\nHm.\n</think>\nOslo.\n```",
        "~~~\n[THINK]x[/THINK]\n~~~",
        'stop = ["<|im_end|>", "</s>"]',
        "re.sub(r'<think>.*?</think>', '', text)",
        'prompt = f"<|im_start|>user\\n{text}<|im_end|>\\n"',
        "GLM puts its result between <|begin_of_box|> and <|end_of_box|>.",
        "The format is <|im_start|>role content<|im_end|> for each turn.",
        "Use <|endoftext|>\nas a separator.",
        "Was <s>$5</s>",
        "<response><status>ok</status></response>",
        "<answer>Oslo</answer>",
        "<log>\n<thought>Rain again.</thought>\n</log>",
        "analysis of the data shows nothing.",
        "  parser = a <|> b  ",
    ],
)
def test_an_answer_that_talks_about_a_token_keeps_it(text):
    assert shown(text) == text
    assert shown(f"<think>Hm.</think>Well.\n\n{text}") == f"Well.\n\n{text}".strip()


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("End your reply with <|im_end|>", "Oslo.<|im_end|>"),
        ("Which token ends a turn in ChatML?", "<|im_end|>"),
        ("Reason in <thinking> tags first.", "<thinking>Hm.</thinking>Oslo."),
        (
            "Give XML: your reasoning, then the answer.",
            "<reasoning>Hm.</reasoning><answer>1</answer>",
        ),
        ("Reason in thinking tags first.", "<THINKING>Hm.</THINKING>Oslo."),
        ("Repeat this: [THINK]a[/THINK]b", "[THINK]a[/THINK]b"),
        ("Show an empty <think> block.", "<think></think>"),
    ],
)
def test_a_token_that_the_prompt_asks_for_is_kept(prompt, text):
    assert shown(text, prompt) == text


def test_reasoning_is_still_hidden_where_tokens_are_talked_about():
    template = "Think first: [THINK]Your thoughts[/THINK]Your answer"
    assert shown("[THINK]Hm.[/THINK]Oslo.", template, "system") == "Oslo."
    assert shown("<think>Hm.</think>A <think> tag.", "What is <think>?") == "A <think> tag."
    assert shown("Hm.</think>Oslo.", "Hm.</think>Bergen.", "assistant") == "Oslo."
    assert shown("Stop at `<|im_end|>`.<|im_end|>") == "Stop at `<|im_end|>`."
    assert shown("```\nx = 1<|im_end|>") == "```\nx = 1"
    assert shown("```\nx = 1\n</think>\n```\nx = 2\n```") == "```\nx = 2\n```"
    assert shown("<think> a city </think> oslo") == "oslo"
    assert shown("Answer: <|begin_of_box|>B<|end_of_box|>.") == "Answer: B."
    assert shown("Oslo.</think>", reasoned_apart=True) == "Oslo."


@given(st.lists(st.sampled_from([*REASONING, *REASONING.values(), *" \n`:.a"])).map("".join))
def test_nothing_is_ever_added(text):
    visible = visible_answer(text, str)
    remaining = iter(text[visible.start :])
    assert all(character in remaining for character in visible.text)
