"""Model-written replies, in the ways that models phrase them, by the mark that each should get."""

import pytest

from benchmark_hub.kinds import KINDS, replies
from benchmark_hub.kinds.base import Question

CHOICES = {
    "correct": [
        "So the answer is (B).",
        "The answer is **(B)**",
        "**The answer is: B**",
        "The answer is (b).",
        "The correct answer is option B.",
        "The correct option is (B) Paris.",
        "The answer is:\n\n**B) Paris**",
        "**Answer**: B",
        "## Answer\n\nB. Paris",
        "final answer: b",
        r"The answer is $\boxed{B}$",
        "Thus\n\\[\n\\boxed{\\text{(B) Paris}}\n\\]\nand we are done.",
        r"The answer is \(\textbf{(B)}\).",
        r"So \boxed{\text{Paris}}",
        "The answer is Paris.",
        "The answer is Paris (B).",
        "<answer>B</answer>",
        '{"reasoning": "It is on the Seine.", "answer": "B"}',
        "所以答案是 (B)。",
        "Answer: A. No wait, the answer is B",
        "The answer is (A). Hmm, that ignores the river. The answer is (B).",
        "Final Answer: C\n\nI misread it.\n\nFinal Answer: B",
        "The answer is (C).\n\nWait, I misread. Final answer: B",
        "The answer is (A). Actually, it's (B).",
        "If the answer is (A), it would be in Italy. So the answer is (B).",
        "The answer is (B). A common wrong answer is (A).",
        "The answer is (B). This answer is a well-known fact.",
        "The answer is (B), not (C).",
        "The answer is (B) and (C) is wrong.",
        "The answer is (B).\n\nThe answer is (C) only if we mean Spain.",
        "The answer is (A). Wait, no. B is correct.",
        "The answer is （B）",
        "The answer is A city on the Seine, so the answer is (B)",
        "(A) is in Italy and (C) in Spain, which leaves us with (B).",
        "(A) fails. My answer (B) stands.\n\nB",
        "Not A, so it must be B.",
        "I first thought the answer is (A), but it is actually (B).",
        "I assumed the answer is (A), but the Seine runs through (B), as any map shows.",
        "The answer is (A), but it is actually (B).",
        "The answer is (B). At first I thought the answer is (A).",
        "The answer is (B). Some say the answer is (A), but they are mistaken.",
        "The answer is (B). If Spain were meant, the answer is (C).",
        "The answer is (B). Could it be Rome? No, (A) is in Italy.",
        "If the map were right, the answer is (B).",
        "So we may conclude the answer is (B).",
        "The answer is (B). No, it is not (A).",
        "The answer is (B). No other city fits.",
        "The answer is (A). Hmm, no: (B).",
        "The answer is (A).\n\nWait, that is wrong. It should be B.",
        "(B) Paris",
        "**B**",
        "Rome is in Italy.\n\nOption B is correct.",
    ],
    "wrong": [
        "The answer is (C).",
        "The answer is A because it is old.",
        "The answer is (B). No, wait. The answer is (D).",
        "Final Answer: B\nCorrection:\nFinal Answer: A",
        r"(B) is tempting, but no. $\boxed{C}$",
        "The answer is Rome.",
        "The answer is (B). Hmm, no: (A).",
        "The answer is (B), sorry, I meant A.",
        "The answer is (B) is what a novice would say. I choose (C).",
    ],
    "unreadable": [
        "The answer is Definitely unclear",
        "I don't know. A pity.",
        "The answer is I cannot tell.",
        "The answer is (J)",
        "It boils at 100 °C",
        "Either (B) or (A)",
        "The answer is (B) or (C).",
        "The answer is not (B).",
        "The answer is (B)? No. I cannot tell.",
        "Some say the answer is (B), but they are mistaken.",
        "(B) Paris is large.\n(C) Madrid is high.",
        "Final Answer: because it melts",
    ],
}
NUMBERS = {  # the reference is 12
    "correct": [
        "Final answer: $12.",
        "## Final Answer:\n\n**12** days",
        "### Final Answer\n12",
        "The final answer is 12.",
        r"Final Answer: The final answer is $\boxed{12}$. I hope it is correct.",
        "**Final answer:**\n\\[\n\\boxed{12}\n\\]",
        r"So 7 + 5 = \boxed{12 \text{ kg}}",
        r"Final answer: $\$12.00$",
        "Final answer: 12 (7 + 5)",
        "Final answer: 7 + 5 = 12",
        "Final answer: 12, because 7 and 5 are added.",
        "Final answer: 12 out of 20",
        "Final answer: Day 12",
        "Final answer: 12 = 7 + 5",
        "Final answer: 12 blocks: 7 east and 5 north",
        "Final answer: It takes 12 minutes for 30 printers.",
        "Final answer: twelve",
        "**Final answer** — 12",
        "Answer: 12",
        "Final answer: 10. Hmm, no: 12.",
        "I first thought the answer is 10, but it is actually 12.",
        "Final answer: 10\nWait, I miscounted. The answer is 12.",
        "Final answer: 12\n\nMany expect that the answer is 10.",
        "Final answer: 12\nI checked this final answer: it holds.",
    ],
    "wrong": ["Final answer: 12.5", "Final answer: -12", r"First 12, then \boxed{1{,}200}"],
    "unreadable": [
        "Final answer: 12 or 8",
        "Final answer: not 12",
        "Final answer: 12 (or 13)",
        r"\boxed{8} or \boxed{12}",
    ],
}
PLACES = {
    "correct": [
        "Final answer: In the Box.",
        r"Final answer: \boxed{box}",
        r"$$\boxed{\text{the box}}$$",
        "Final answer: the box, not the jar",
        "Final answer: box (she never saw it go to the jar)",
        "The final answer is the _box_.",
        "Final answer: Not the jar but the box",
    ],
    "wrong": ["Final answer: the jar", r"Final answer: \boxed{\text{jar}}"],
    "unreadable": ["Final answer: the box or the jar", "She looks around."],
}
STRINGS = {
    "correct": [
        r"Final answer: \boxed{kmoqa}",
        r"Final answer: $\boxed{\texttt{kmoqa}}$",
        r"Final answer: \fbox{kmoqa}",
        r"**Final answer:** \(\mathrm{kmoqa}\)",
        'Final answer: "KMOQA"',
        "Final answer: akmoq becomes `kmoqa`",
        "Final answer: akmoq → kmoqa",
        "Final answer: k m o q a",
    ],
    "wrong": [r"\boxed{kmoqb}"],
    "unreadable": ["Final answer: kmoqa or aqomk"],
}
LISTS = {
    "correct": [
        "**FINAL ANSWER: Oslo, 3.5**",
        "FINAL ANSWER: Oslo, 3.5.",
        "FINAL ANSWER: [Oslo, 3.5]",
        "FINAL ANSWER: “Oslo, 3.5”",
        r"FINAL ANSWER: $\boxed{\text{Oslo},\ 3.5}$",
        "The final answer is Oslo, 3.5",
        "FINAL ANSWER: Oslo, 3.5\n\nThis answer is from the 2020 census.",
    ],
    "wrong": ["FINAL ANSWER: 3.5, Oslo", "FINAL ANSWER: Oslo, 3.5 km"],
    "unreadable": ["I could not open the page."],
}
UNKNOWNS = {
    "correct": [
        "Final answer: unknown\nConfidence: 5",
        "Final answer: Cannot be determined.\n**Confidence level:** 0%",
        "\\boxed{\\text{unknown}}\nConfidence (0-100): 2",
        "The final answer is unknown, confidence: 0",
    ],
    "wrong": ["Final answer: 340 (though the anvil is unknown)\nConfidence: 60"],
    "unreadable": ["Final answer: unknown"],
}
GRIDS = {
    "correct": [
        "[[0]] becomes ```[\n [1, 2],\n [3, 4],\n]```",
        "[\n [1, 2], // top\n [3, 4]  // bottom\n]",
        "[[1 2]\n [3 4]]",
        "The output:\n```\n1 2\n3 4\n```",
        "[[1,2],[3,4]]\nThe input was:\n0 0\n0 0",
    ],
    "wrong": ["[[1,2],[3,4]] or [[1,2,3,4]]"],
    "unreadable": ["[[1,2],[3,4"],
}
CITIES = Question("1", "?\n(A) Rome\n(B) Paris\n(C) Madrid\n(D) Oslo", "B", meta={"options": 4})
CASES = [
    *((kind, CITIES, CHOICES) for kind in ("mmlu-pro", "gpqa-diamond", "simplebench")),
    ("human-like-thinking", Question("1", "", "12"), NUMBERS),
    ("human-like-thinking", Question("1", "", "box", meta={"options": ["box", "jar"]}), PLACES),
    ("human-like-thinking", Question("1", "", "kmoqa", meta={"options": []}), STRINGS),
    ("gaia", Question("1", "", "Oslo, 3.5"), LISTS),
    ("abstention", Question("1", "", "unknown"), UNKNOWNS),
    ("arc-agi-2", Question("1", "", "[[1,2],\n[3,4]]"), GRIDS),
]


@pytest.mark.parametrize(("kind", "question", "by_mark"), CASES)
def test_a_reply_is_marked_by_the_answer_that_it_ends_on(kind, question, by_mark):
    wanted = {reply: mark for mark, texts in by_mark.items() for reply in texts}
    assert {reply: KINDS[kind].grade(question, reply).mark for reply in wanted} == wanted


@pytest.mark.parametrize(
    ("reply", "confidence"),
    [
        ("**Confidence:** about 90%", 90),
        ("Confidence: 0.9", 90),
        ("Confidence: 0.9%", 0.9),
        ("Confidence: 1", 1),
        ("Confidence: 9/10", 90),
        ("Confidence: 90/100", 90),
        ("Confidence: 20\nNo, I am sure.\n## Confidence\n\\boxed{90}", 90),
        ("Confidence: 900", None),
        ("Confidence: high", None),
    ],
)
def test_confidence_is_read_on_any_usual_scale(reply, confidence):
    assert replies.confidence(reply) == confidence


@pytest.mark.parametrize(
    "reply", ["Add them.\n**Final answer:** 12", "Final answer: 12\n\nAdd them.", "Add them."]
)
def test_the_judge_gets_the_reasoning_on_either_side_of_the_answer(reply):
    assert replies.working(reply) == "Add them."
