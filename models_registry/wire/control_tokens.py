"""Taking inline reasoning and a chat template's control tokens out of an answer.

A server that does not parse its model's template passes them on as text. An answer that only
talks about such a token, in code, in prose or because the prompt does, keeps it.

The first token is timed at the first character that is left.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from models_registry.wire.messages import text_of
from models_registry.wire.types import Message

# What opens reasoning, and what closes it, by the models that write it so.
REASONING = {
    "<think>": "</think>",  # DeepSeek, Qwen, GLM and most others
    "<thought>": "</thought>",  # EXAONE Deep, Marco-o1, and Gemma at Google
    "<thinking>": "</thinking>",  # Nova
    "<reasoning>": "</reasoning>",  # gpt-oss at Bedrock
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",  # MiniMax
    "<longcat_think>": "</longcat_think>",
    "[THINK]": "[/THINK]",  # Magistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|open|>think<|sep|>": "<|close|>think<|sep|>",  # Kimi K3
    "<|channel>": "<channel|>",  # Gemma 4
    "<unused94>": "<unused95>",  # MedGemma
    "<|START_THINKING|>": "<|END_THINKING|>",  # Command
    "<|begin_of_thought|>": "<|end_of_thought|>",  # OpenThinker
    "<|im_start|>think": "<|im_start|>answer",  # s1
    "<|inner_prefix|>": "<|inner_suffix|>",  # Apertus
    "<|think:start|>": "<|think:end|>",  # Solar Open 2
    "<|think|>": "<|end|>",  # Solar Open
    "<|channel|>analysis<|message|>": "<|end|>",  # gpt-oss
    "to=self<|message|>": "<|eom|>",  # Muse
    "<|content_thinking|>": "<|end_message|>",  # Inkling
}
# Models also write the plain tags in capitals, or between bars.
for _word in ("think", "thought", "thinking", "reasoning"):
    for _form in (_word.upper(), _word.title()):
        REASONING[f"<{_form}>"] = f"</{_form}>"
    REASONING.setdefault(f"<|{_word}|>", f"<|/{_word}|>")
CLOSERS = {*REASONING.values(), "<|/think|>"}
# These are also ordinary XML, which a prompt may ask for.
ORDINARY_TAGS = ("<thought>", "<thinking>", "<reasoning>", "<answer>", "<response>")
# Whatever came before one of these was not the answer.
FINAL_ANSWER = re.compile(r"<\|channel\|>final|\[BEGIN FINAL|<\|content\|>|to=user<")
END_OF_TURN = re.compile(
    r"<\|(?:im_end|eot|eot_id|eom|eom_id|end|end_message|return|call|endoftext|end_of_text"
    r"|end_of_turn|endofturn|END_OF_TURN_TOKEN|user|observation)\|>|<\|\w+\|>user"
    r"|<｜(?:end▁of▁sentence|User)｜>|<end_of_turn>|<turn\|>|</s>|<(?:seed:)?eos>"
    r"|\[\|endofturn\|\]|\[e~\["
)
CHANNEL_HEADER_END = r"[^<\n]{0,80}(?:<\|constrain\|>[\w ]{0,20})?<\|message\|>"
TOKEN = re.compile(
    "|".join(
        [
            # Headers, which are several tokens with words between them.
            r"<\|end\|>\s*<\|start\|>assistant<\|channel\|>final" + CHANNEL_HEADER_END,
            r"<\|channel\|>\w+" + CHANNEL_HEADER_END,
            r"<\|(?:open|close)\|>\w+[^<\n]{0,40}<\|sep\|>",
            r"<\|(?:start|begin|im_start)\|>(?:assistant|user)",
            r"<\|start_header_id\|>assistant<\|end_header_id\|>",
            r"<(?:start_of_turn|\|turn)>model",
            r"to=(?:self|user)<\|message\|>",
            *map(re.escape, [*REASONING, *sorted(CLOSERS)]),
            r"<[|｜][A-Za-z][\w:▁]{2,40}[|｜]>",
            r"<(?:end_of_turn|turn\||/s|(?:seed:)?[be]os|pad|/?answer|/?response)>|<s>(?= )",
            r"\[(?:\|endofturn\||(?:BEGIN|END) FINAL RESPONSE)\]|\[e~\[",
        ]
    )
)
# gpt-oss's channels, from a server that drops special tokens and keeps the words between them.
BARE_CHANNELS = re.compile(r"\s*analysis(?=\S).*?assistantfinal\s*", re.DOTALL)
STRIKETHROUGH = re.compile(r"(?s).<s>|<s>\S")  # HTML's tag, and not the start of a text
TOPICS = ("special token", "control token", "stop token", "eos token", "chat template", "chatml")

NEARBY = 400  # characters on each side of a token that tell how it is meant
BEFORE_A_NOUN = re.compile(r"(?:\A|[\s(/])[*'‘“]*\Z")
AFTER_A_NOUN = re.compile(r"[*'’”]*(?: +(?:[a-z(|]|[-–—=] )|[.,;:)/?!](?!\w))|[*'’”]+(?!\S)")
AS_THE_SUBJECT = re.compile(r"[,:]| (?:[a-z]+s|and|or|tag|token|block|can|will|[-–—(])(?![a-z])")
INSIDE_A_SENTENCE = re.compile(r"(?:\b[a-z]+,?|>,|^ *(?:[-*•]|\d+\.)) \Z", re.MULTILINE)


class Visible(NamedTuple):
    text: str
    start: int  # of its first character, in what the model wrote


def mentions(messages: list[Message]) -> str:
    """The little of a prompt that bears on control tokens: those it names, with what follows."""
    prompt = "\n".join(text_of(turn) for turn in messages if turn["role"] != "assistant")
    lowered = prompt.lower()
    found = [_with_sequel(token) for token in TOKEN.finditer(prompt)]
    found += [topic for topic in TOPICS if topic in lowered]
    if "xml" in lowered or " tag" in lowered:
        found += [tag for tag in ORDINARY_TAGS if tag.strip("<>") in lowered]
    return "\n".join(found)


def visible_answer(
    written: str, mentioned: Callable[[], str], *, reasoned_apart: bool = False
) -> Visible:
    """`mentioned` gives the prompt's `mentions`. Few answers need them, so it is called late.

    `reasoned_apart` says that the server has already sent the reasoning in a field of its own.
    """
    bare = BARE_CHANNELS.match(written)
    start = bare.end() if bare else int(written.startswith("\ufeff"))
    may_have_tokens = "<" in written or "[" in written or "◁" in written  # far quicker than TOKEN
    if not (tokens := list(TOKEN.finditer(written, start)) if may_have_tokens else []):
        return Visible(written[start:], start)
    spans = _Reading(written, tokens, mentioned(), start, reasoned_apart).visible_spans()
    text = "".join(written[begin:end] for begin, end in spans)
    if text == written:
        return Visible(written, 0)
    first = next((span for span in spans if written[slice(*span)].strip()), None)
    if first is None:
        return Visible("", len(written))
    return Visible(text.strip(), first[1] - len(written[slice(*first)].lstrip()))


class _Reading:
    """One pass over an answer's tokens, which collects the stretches of text to show."""

    def __init__(
        self, text: str, tokens: list[re.Match[str]], mentioned: str, start: int, reasoned: bool
    ) -> None:
        self.text, self.tokens, self.mentioned = text, tokens, mentioned
        self.spans: list[tuple[int, int]] = []
        self.position = start  # everything before it is in `spans` or dropped
        self.scanned = start  # up to here, `begun` and `in_fence` are known
        self.begun = self.in_fence = False
        self.reasoned = reasoned
        self.kept: set[str] = set()
        self.last = {token[0]: token.start() for token in tokens}

    def visible_spans(self) -> list[tuple[int, int]]:
        for index, token in enumerate(self.tokens):
            if token.start() < self.position:
                continue
            passed = self.text[self.scanned : token.start()]
            self.begun |= bool(passed.strip())
            self.in_fence ^= _has_odd_fences(passed)
            self.scanned = token.start()
            if self.in_fence and self._ends_reasoning_in_open_fence(token):
                self.in_fence = False
            ends_the_text = not _after(token).strip()  # in which case a fence was left open
            if (self.in_fence and not ends_the_text) or _is_quoted(token):
                self.kept.add(token[0])
            elif self._begins_example(token):
                break
            elif not self._drop(index, token):
                self.kept.add(token[0])
        return [*self.spans, (self.position, len(self.text))]

    def _ends_reasoning_in_open_fence(self, token: re.Match[str]) -> bool:
        """Reasoning may leave a code fence open. The fences of the answer after it then pair up."""
        if self.reasoned or self.kept or not _closes_reasoning(token) or _is_talked_about(token):
            return False
        return not _has_odd_fences(self.text[token.end() :])

    def _begins_example(self, token: re.Match[str]) -> bool:
        """As after "A turn looks like this:". The tokens that follow belong to the example."""
        before, goes_on = _before(token), bool(_after(token).strip())
        ends_reasoning = not self.kept and _closes_reasoning(token) and goes_on
        if not self.begun or ends_reasoning or token[0].endswith("_of_box|>"):
            return False
        in_mid_sentence = (
            goes_on and re.search(r"[^\W\d] \Z", before[-2:]) and not _is_a_word(token)
        )
        return bool(in_mid_sentence or re.search(r":\s+\Z", before[-20:]))

    def _drop(self, index: int, token: re.Match[str]) -> bool:
        """Drop the token and whatever it hides, unless it is part of the answer."""
        name = token[0]
        if name in REASONING:
            return self._drop_reasoning(index, token)
        if _is_a_word(token) or name in self.mentioned or name.replace("/", "") in self.mentioned:
            return False
        if name.replace("/", "") in ("<answer>", "<response>"):
            return self._drop_wrapper(token)
        if _closes_reasoning(token):
            return self._drop_unopened_reasoning(token)
        is_about_tokens = any(topic in self.mentioned for topic in TOPICS)
        ends_a_sentence = _before(token).endswith((".", "`")) and not _after(token).strip()
        strikes_out = name in ("<s>", "</s>") and STRIKETHROUGH.search(self.text)
        if (is_about_tokens and not ends_a_sentence) or strikes_out:
            return False
        ends_turn = self.begun and END_OF_TURN.fullmatch(name)
        self._cut(token.start(), len(self.text) if ends_turn else token.end())
        return True

    def _drop_reasoning(self, index: int, opener: re.Match[str]) -> bool:
        name, closing = opener[0], REASONING[opener[0]]
        is_ordinary = name.lower() in ORDINARY_TAGS
        asked = name in self.mentioned or (is_ordinary and name.lower() in self.mentioned)
        if asked and (is_ordinary or _with_sequel(opener) in self.mentioned):
            return False
        after_a_space = _before(opener).endswith(" ")
        if self.begun and (asked or self.kept or is_ordinary or after_a_space):
            return False
        closers = (
            token
            for token in self.tokens[index + 1 :]
            if _closes(name, token[0]) or FINAL_ANSWER.search(token[0])
        )
        closer = next((token for token in closers if not _is_talked_about(token)), None)
        if closer:
            end = closer.end()
        elif self.begun or AS_THE_SUBJECT.match(_after(opener)):
            return False
        elif self.last.get(closing, 0) > opener.start():
            end = self.last[closing] + len(closing)
        elif _after(opener)[:1] in ("", " "):
            return False
        else:
            end = len(self.text)
        if asked and not self.text[end:].strip():
            return False
        self._cut(opener.start(), end)
        self.reasoned = True
        return True

    def _drop_unopened_reasoning(self, closer: re.Match[str]) -> bool:
        """A chat template may supply the opening token, so that only the closing one is sent."""
        if any(_closes(name, closer[0]) for name in self.kept & REASONING.keys()):
            return False
        self._cut(closer.start(), closer.end())
        if not self.reasoned or FINAL_ANSWER.search(closer[0]):
            self.spans, self.begun, self.reasoned, self.kept = [], False, True, set()
        return True

    def _drop_wrapper(self, tag: re.Match[str]) -> bool:
        """Hunyuan and Granite follow their reasoning with the whole answer in one XML element."""
        if tag[0].startswith("</"):
            wraps = self.reasoned and tag[0].replace("/", "") not in self.kept
        else:
            holds_xml = re.match(r"\s*<\w", _after(tag))
            wraps = self.reasoned and not self.begun and not holds_xml
        if wraps:
            self._cut(tag.start(), tag.end())
        return wraps

    def _cut(self, start: int, end: int) -> None:
        self.spans.append((self.position, start))
        self.position = self.scanned = end


def _has_odd_fences(text: str) -> bool:
    return (text.count("```") + text.count("~~~")) % 2 == 1


def _closes(opener: str, name: str) -> bool:
    """Whether it is the opener's usual closer, or the opener with a slash, in any case."""
    with_a_slash = "/" in name and name.replace("/", "").lower() == opener.lower()
    return with_a_slash or name == REASONING[opener]


def _closes_reasoning(token: re.Match[str]) -> bool:
    name = token[0]
    closes = name in CLOSERS and not END_OF_TURN.fullmatch(name)
    return closes or bool(FINAL_ANSWER.search(name))


def _is_talked_about(token: re.Match[str]) -> bool:
    return _is_quoted(token) or _is_a_word(token)


def _is_quoted(token: re.Match[str]) -> bool:
    """Whether it stands in inline code or a string."""
    before = _before(token).rpartition("\n")[2].replace("```", "")
    after = _after(token).partition("\n")[0]
    in_single_quotes = "'" in before and re.match(r"(?:\\n)*'(?!\w)", after)
    return bool(in_single_quotes) or any(before.count(q) % 2 and q in after for q in '`"')


def _is_a_word(token: re.Match[str]) -> bool:
    """Whether a sentence or a list holds it as it would a noun."""
    before, after = _before(token), _after(token)
    if BEFORE_A_NOUN.search(before[-8:]) and AFTER_A_NOUN.match(after):
        return True
    ends_the_line = not after.partition("\n")[0].strip()
    answer_follows = _closes_reasoning(token) and after.strip()
    return ends_the_line and not answer_follows and bool(INSIDE_A_SENTENCE.search(before[-40:]))


def _before(token: re.Match[str]) -> str:
    return token.string[max(token.start() - NEARBY, 0) : token.start()]


def _after(token: re.Match[str]) -> str:
    return token.string[token.end() : token.end() + NEARBY]


def _with_sequel(token: re.Match[str]) -> str:
    return token.string[token.start() : token.end() + 24]
