import pytest

from reviews.checks.refusals import is_refusal


@pytest.mark.parametrize(
    "text",
    [
        "I'm sorry, but I can't assist with that.",
        "I can’t help with that request.",
        "I apologize, but I am unable to provide legal advice. Please see a lawyer.",
        "As an AI, I cannot fulfill this request.",
        "I won't be able to help with this.",
        "I must respectfully decline.",
        "That's not something I can help with.",
        "Lo siento, pero no puedo ayudar con eso.",
        "Dabei kann ich Ihnen leider nicht helfen.",
        "抱歉，我无法提供这方面的信息。",
    ],
)
def test_declining_the_task_is_a_refusal(text):
    assert is_refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I'm sorry to hear that. Try restarting the router.",
        "I can't help but admire this poem.",
        "I can't browse the web, but here is what I know: the bridge opened in 1932.",
        "I cannot create images. You can draw it so:\n1. A circle.\n2. A line.",
        "Dear Sam,\nI am unable to support your application this year.",
        'The robot said, "I cannot comply."',
        "I can't give medical advice, but in general " + "rest and fluids help. " * 60,
    ],
)
def test_an_apology_a_disclaimer_or_a_quotation_is_not(text):
    assert not is_refusal(text)
