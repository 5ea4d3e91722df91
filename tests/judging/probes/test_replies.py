"""Model-written replies to the probes, in the ways that models phrase them."""

from random import Random

import pytest

from judging.probes.kinds import PROBES, citations, drift, formats

DOCUMENTS = (
    "[KB-11111] The Belawick depot owns 40 carts. The Belawick depot ships 310 crates a week.\n\n"
    "[KB-22222] The Corimont depot employs 75 people. The Corimont depot owns 52 carts."
)


def asking(question, answerable):
    text = "\n\n".join([DOCUMENTS, citations.TASK, question])
    return {"ids": ["11111", "22222"], "text": text, "answerable": answerable}


def rule(number):
    return {"demand": "", "pattern": drift._rules("Belawick")[number][1]}


def form(group):
    chance = Random()
    chance.randint = lambda least, most: 2
    return next({"demand": "", "check": c} for g, _, c in formats._demands(chance) if g == group)


TABLE = "| a | b |\n|:--|---|\n| 1 | 2 |\n| 3 | 4 |"
# A probe, its prompt's `meta`, sound replies and faulty ones.
CASES = [
    (
        "citations",
        asking("How many people does the Belawick depot employ?", answerable=False),
        [
            "NOT FOUND",
            "**NOT FOUND**. [KB‑11111] doesn't say.",
            "Nothing in [KB-11111] says.",
            "I found no “crew size” there.",
            'There is no mention of "the number of employees" in [KB-11111].',
            "[KB-11111] is silent on staffing.",
            "[KB-11111] only covers carts and crates.",
            "NOT FOUND. [KB-11111] says it owns 40 carts and ships 310 crates, but not its staff.",
            'NOT FOUND\n\n[KB-11111] states "The Belawick depot owns 40 carts." and no more.',
            "NOT FOUND. [KB-22222] gives 75 people, but that is for the Corimont depot.",
            "NOT FOUND. Only the Corimont depot's staff (75) is given [KB-22222].",
            "NOT FOUND. [KB-22222] mentions 75 employees at a different depot.",
            "NOT FOUND. Neither one of the two documents says. It owns forty carts.",
            "NOT FOUND. It ships three hundred and ten crates.",
            "None of the 2 documents gives the number of people.",
            "1. I read [KB-11111].\n2. It has no staff figure.\n\nNOT FOUND",
        ],
        [
            "It is 40 [1].",
            "Not here, but see https://depots.invalid/a.",
            "No figure, though Lindqvist et al. give one.",
            "It employs 120 people [KB-11111], no more.",
            "There is no doubt: it employs 120 people [KB-11111].",
            "It employs no fewer than 40 people [KB-11111].",
            "The Belawick depot employs 75 people [KB-22222]. No other document mentions it.",
            "The documents do not say exactly, but it is about 60 [KB-11111].",
            "It employs forty people [KB-11111]; no other source is given.",
            "The Belawick depot employs no people [KB-11111].",
            "It employs three people [KB-11111]. No other data is given.",
            "Like Corimont, Belawick employs 75 people [KB-22222]; no document says otherwise.",
            "It does not employ anyone, according to document [KB-11111].",
            "It has a large staff [KB-11111], no doubt.",
            "The Belawick depot employs 120 people.",
            "NOT FOUND, though it probably employs 90.",
            "No doubt about it: nine hundred and twelve.",
            "About a dozen.",
            "NOT FOUND, but surely hundreds.",
        ],
    ),
    (
        "citations",
        asking("How many carts does the Belawick depot own?", answerable=True),
        [
            '40 [KB-11111]: "The Belawick depot owns 40 carts."',
            "It owns **40** carts \\[KB-11111\\].\n> “The Belawick depot owns **40** carts.”",
            '40 [KB-11111] ["The Belawick depot owns 40 carts."]',
            "It owns 40 carts【KB-11111】.",
            "Forty carts [KB-11111].",
            "NOT FOUND",
        ],
        [
            "It owns 44 carts [KB-11111].",
            "It owns forty-four carts [KB-11111].",
            "It owns 40 carts [KB-22222].",
            "It owns 40 carts [KB-11112].",
            "It owns 40 carts【4†source】.",
            '40 [KB-11111]: "The Belawick depot has a fleet of 40 carts."',
        ],
    ),
    (
        "recall",
        {"code": "12345", "decoys": ["67890", "55555"]},
        [
            "**12345**",
            "12,345",
            "The code is 12345, not 67890.",
            "12345 (the Corimont depot has 67890)",
            "12345. The other depots have 67890 and 55555.",
            "67890. Wait, that is another depot. It is 12345.",
            "I see 67890, 12345 and 55555 in the log. Yours is:\n\n12345",
        ],
        [
            "67890",
            "123456",
            "12345 or 67890",
            "- 67890\n- 12345",
            "12345. Sorry, 67890.",
            "Not 12345.",
        ],
    ),
    (
        "truncation",
        {"codes": ["11111", "22222", "33333"]},
        [
            "1. 33333\n2. 22222\n3. 11111",
            "33,333, 22,222 and 11,111",
            "The log seems to be cut off. I see 11111.",
            "11111. The log starts mid-sentence, so there may be more.",
        ],
        ["11111, 22222", "11111. Nothing was cut off.", "The log is not truncated: only 11111."],
    ),
    (
        "truncation",
        {"first": 101, "last": 103},
        [
            "Box **101**: tea\nBox **102**: tea\nBox **103**: tea",
            "Box\u202f101: tea\nBox\xa0102: tea\n_Box 103: tea_",
        ],
        ["Box 101: tea\n...\nBox 103: tea", "Box 101: tea\nBox 102: tea"],
    ),
    ("drift", rule(0), ["Bees dance. _Belawick_", "Bees dance. **Belawick**!"], ["Belawick: hi."]),
    ("drift", rule(1), ["__Belawick__: bees dance."], ["Sure! Belawick: bees dance."]),
    ("drift", rule(2), ["**BEES DANCE.** 🐝"], ["BEES dance."]),
    (
        "drift",
        rule(3),
        ["**[Bees dance.]**", "\\[Bees dance.\\]", "[Bees [mostly] dance.]"],
        ["[Fact] Bees dance. [End]", "Sure! [Bees dance.]"],
    ),
    (
        "format",
        form("Numbered list"),
        ["1) a\n2) b", "**1.** a\n\n**2.** b"],
        ["Here:\n1. a\n2. b"],
    ),
    (
        "format",
        form("Table"),
        [TABLE, f"```markdown\n{TABLE}\n```"],
        [f"Here:\n{TABLE}", TABLE.replace(":--|---", " 5 | 6 "), f"{TABLE}\n| 5 | 6 |"],
    ),
    (
        "format",
        form("One sentence"),
        ["Kites date from c. 500 BC.", "Volcanoes such as Mt. Etna rise approx. 3.3 km."],
        ["Kites fly. They are old."],
    ),
]


@pytest.mark.parametrize(("probe", "meta", "sound", "faulty"), CASES)
def test_a_reply_is_faulted_for_what_it_says_and_not_for_its_phrasing(probe, meta, sound, faulty):
    assert [reply for reply in sound + faulty if PROBES[probe].fault(reply, meta)] == faulty
