import pytest

from reviews.blinding import blind_all
from reviews.masking import mask, terms_for
from reviews.models import MaskedTerm, Pair
from tests.support import make
from tests.support.voting import ready_pairs

TERMS = terms_for(
    ("default", "prod-json", "Zorblax", "a", "Blue Heron"), ("acmelab/quillon-7b", "new"), ()
)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("I'm Claude, made by Anthropic.", "I'm #, made by #."),
        ("I am Claude 3.5 Sonnet, not GPT-4o-mini or gpt4.", "I am #, not # or #."),
        ("Anthropic's _Claude_ and **ChatGPT**", "#'s _#_ and **#**"),
        ("As Qwen2.5-72B-Instruct, created by Alibaba Cloud", "As #, created by Alibaba Cloud"),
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
    assert mask(text, TERMS) == masked.replace("#", "[masked]")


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
    assert mask(text, TERMS) == text


def test_names_that_the_prompt_uses_are_untouched():
    prompt = "Did claude shannon work on the Gemini missions?"
    text = "Claude Shannon did not work on Gemini 4. I was made by Anthropic."
    assert mask(text, TERMS, prompt) == text.replace("Anthropic", "[masked]")
    assert mask("I am Claude 3.5 Sonnet.", TERMS, prompt) == "I am [masked]."


def test_both_arms_names_and_added_terms_are_masked_in_both_answers(db):
    MaskedTerm.objects.create(text="Project Heron")
    arms = [make.arm("vorlath-2"), make.arm("pemblix")]
    ready_pairs(1, arms=arms, new="Not Vorlath but project heron", old="Pemblix? No.")
    (texts,) = blind_all(Pair.objects.all()).values()
    assert texts == ("Not [masked] but [masked]", "[masked]? No.")


def test_many_pairs_are_blinded_in_two_queries(db, django_assert_num_queries):
    ready_pairs(10)
    pairs = list(Pair.objects.order_by("position"))
    with django_assert_num_queries(2):
        assert blind_all(pairs)[pairs[7].pk] == ("new 7", "old 7")
