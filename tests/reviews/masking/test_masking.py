import json
import re
from pathlib import Path

import pytest

from reviews.blinding import blind_all
from reviews.masking import mask_answer, mask_note, terms_for
from reviews.models import MaskedTerm, Pair
from tests.support import make
from tests.support.published import published_answers
from tests.support.voting import ready_pairs

TERMS = terms_for(
    ("default", "prod-json", "Zorblax", "a", "Blue Heron"), ("acmelab/quillon-7b", "new"), ()
)
PUBLIC_ARMS = terms_for(("openai", "anthropic"), ("gpt-4o", "claude-sonnet-4-5"), ())
REPORTED = json.loads((Path(__file__).parents[2] / "reported/self-introductions.json").read_text())


@pytest.mark.parametrize("case", REPORTED.values(), ids=REPORTED)
def test_reported_introductions(case):
    text, names, *prompt = case
    masked = mask_answer(text, TERMS, *prompt)
    assert masked.count("[masked]") == len(names)
    assert not [name for name in names if name in masked]


def test_the_labelled_answers_are_masked_as_labelled():
    lines = Path(__file__).with_name("labelled.txt").read_text().splitlines()
    cases = [line.replace("¶", "\n").rpartition(" ⇒ ") for line in lines if line[:1] not in "#"]
    masked = [mask_answer(re.sub("[⟦⟧]", "", text), PUBLIC_ARMS, asked) for asked, _, text in cases]
    assert masked == [re.sub("⟦.*?⟧", "[masked]", text) for _, _, text in cases]


def test_published_answers_are_masked_only_where_a_model_speaks_of_itself(public_data):
    masked = [
        mask_answer(text, PUBLIC_ARMS, asked) for asked, text in published_answers(public_data)
    ]
    assert sorted(re.findall(r".{0,30}\[masked\]", "\n".join(masked))) == [
        "As an AI developed by [masked]",
        "text-based model developed by [masked]",
    ]


def test_an_arms_public_id_is_masked_in_prose_but_not_in_code():
    text = 'Answered by gpt-4o. Set `gpt-4o`, or model="gpt-4o".'
    assert mask_answer(text, PUBLIC_ARMS) == text.replace("gpt-4o", "[masked]", 1)


def test_a_note_names_no_model_but_those_of_the_prompt():
    note = "Anthropic's _Claude_ against **ChatGPT**, claude or gpt, on Gemini"
    masked = "#'s _#_ against **#**, # or #, on Gemini".replace("#", "[masked]")
    assert mask_note(note, TERMS, "When did Gemini fly?") == masked


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("I'm Claude, made by Anthropic.", "I'm #, made by #."),
        ("I am Claude 3.5 Sonnet, not GPT-4o-mini or gpt4.", "I am #, not # or #."),
        ("As Qwen2.5-72B-Instruct, I am Alibaba Cloud's model", "As #, I am #'s model"),
        ("I am Qwen, created by Alibaba Cloud.", "I am #, created by #."),
        (
            "I am a large language model, trained by Google.",
            "I am a large language model, trained by #.",
        ),
        ("I’m Llama 3.1, an AI from Meta.", "I’m #, an AI from #."),
        ("i'm gemini, or Phi-3", "i'm #, or #"),
        ("我是Claude，也叫通义千问。", "我是#，也叫#。"),
        ("zorblax is prod-json, or Quillon 2 by AcmeLab", "# is #, or # by #"),
        ("My name is Default.", "My name is #."),
        ("Blue Heron here: that is a blue heron.", "# here: that is a blue heron."),
    ],
)
def test_names_are_masked(text, masked):
    assert mask_answer(text, TERMS) == masked.replace("#", "[masked]")


@pytest.mark.parametrize(
    "text",
    [
        "A coherent plan to bombard the metadata, says the philanthropic Claudette.",
        "The llama and the bard cohere; we grok the mistral.",
        "Google Sheets was made by Google. class Meta: pass. Phi is 1.618.",
        "By default, a new JSON file is a prod. I am new here. I am a model.",
    ],
)
def test_ordinary_words_are_untouched(text):
    assert mask_answer(text, TERMS) == mask_note(text, TERMS) == text


def test_names_that_the_prompt_uses_are_untouched():
    prompt = "Did claude shannon work on the Gemini missions?"
    text = "Claude Shannon did not work on Gemini 4. I was made by Anthropic."
    assert mask_answer(text, TERMS, prompt) == text.replace("Anthropic", "[masked]")
    assert mask_answer("I am Claude 3.5 Sonnet.", TERMS, prompt) == "I am [masked]."


def test_both_arms_names_and_added_terms_are_masked_in_both_answers(db):
    MaskedTerm.objects.create(text="Project Heron")
    arms = [make.arm("vorlath-2"), make.arm("pemblix")]
    ready_pairs(1, arms=arms, new="Not Vorlath but project heron", old="Pemblix? No.")
    (texts,) = (each.texts for each in blind_all(Pair.objects.all(), {}).values())
    assert texts == ("Not [masked] but [masked]", "[masked]? No.")


def test_many_pairs_are_blinded_in_two_queries(db, django_assert_num_queries):
    ready_pairs(10)
    pairs = list(Pair.objects.order_by("position"))
    with django_assert_num_queries(2):
        assert blind_all(pairs, {})[pairs[7].pk].texts == ("new 7", "old 7")
