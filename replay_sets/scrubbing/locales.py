"""Which scripts scrubbing covers, and which of Faker's locales a stand-in should come from."""

from functools import cached_property

import regex

# For each script, its languages' locales. The first serves for any other language.
LOCALES = {
    "Latin": (
        "en_US", "de_DE", "fr_FR", "es_ES", "pt_BR", "it_IT", "nl_NL", "pl_PL", "cs_CZ", "sv_SE",
        "da_DK", "no_NO", "fi_FI", "hu_HU", "ro_RO", "hr_HR", "tr_TR", "id_ID", "vi_VN",
    ),
    "Cyrillic": ("ru_RU", "uk_UA"),
    "Greek": ("el_GR",),
    "Han": ("zh_CN",),
    "Hiragana": ("ja_JP",),
    "Katakana": ("ja_JP",),
    "Hangul": ("ko_KR",),
    "Thai": ("th_TH",),
    "Arabic": ("ar_AA", "fa_IR"),
    "Hebrew": ("he_IL",),
    "Devanagari": ("hi_IN",),
}  # fmt: skip
CODES = sorted({locale[:2] for locales in LOCALES.values() for locale in locales})
SHORT = 300  # characters
CLEAR_LEAD = 8  # over English, in log-odds
SCRIPT = regex.compile("|".join(rf"(?P<{script}>\p{{{script}}})" for script in LOCALES))
COVERED = "".join(rf"\p{{{script}}}" for script in (*LOCALES, "Common", "Inherited"))
# One letter alone may be a symbol or part of an emoticon.
UNCOVERED_WORD = regex.compile(rf"[\p{{L}}--[{COVERED}]][[\p{{L}}\p{{M}}]--[{COVERED}]]", regex.V1)
ENGLISH = regex.compile(
    r"(?i)\b(?:the|and|you|with|this|that|please|from|about|ask|tell|call|thanks"
    r"|my name|I am)\b"
)
KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
PROSE_WORD = regex.compile(r"(?<!\S)[\p{Ll}\p{Lo}]+(?=[\s,.?!]|$)")


def script_of(text: str) -> str:
    """That of its first letter."""
    letter = SCRIPT.search(text)
    return (letter and letter.lastgroup) or "Latin"


class Language:
    """That of a prompt, worked out only if a stand-in depends on it."""

    def __init__(self, text: str) -> None:
        self.text = text[-2000:]

    def locale_for(self, detail: str) -> str:
        script = script_of(detail)
        if script == "Han":
            simplified, any_form = (self.text.encode(each, "ignore") for each in ("gb2312", "gbk"))
            return (
                "ja_JP"
                if KANA.search(self.text)
                else "zh_CN"
                if simplified == any_form
                else "zh_TW"
            )
        usual, *others = LOCALES[script]
        return next((each for each in others if each.startswith(self.code)), usual)

    @cached_property
    def code(self) -> str:
        """Names and code would mislead, so it goes by the plain words, unless they are too few."""
        import py3langid

        words = PROSE_WORD.findall(self.text)
        if len(ENGLISH.findall(self.text)) >= max(1, len(words) / 12):
            return "en"
        is_short = len(self.text) < SHORT and len(words) < 12
        scores = dict(py3langid.rank(self.text if is_short else " ".join(words)))
        best = max(CODES, key=scores.__getitem__)
        return best if scores[best] - scores["en"] > CLEAR_LEAD else "en"
