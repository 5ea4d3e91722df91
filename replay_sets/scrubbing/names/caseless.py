"""Candidates in scripts that have no capitals, several of which have no spaces either."""

from collections.abc import Iterator

import regex

from replay_sets.scrubbing.lexicon import Lexicon
from replay_sets.scrubbing.locales import Language
from replay_sets.scrubbing.names import cues
from replay_sets.scrubbing.names.candidates import (
    ENOUGH,
    NAME,
    Candidate,
    model_points,
    opinion_points,
)
from replay_sets.scrubbing.reading import LIKELY, Reading, stretches_of

CASELESS = regex.compile(r"[\p{Lo}々ー][\p{Lo}\p{M}々ー]*")
# Titles and little words that stand against a name. They are blanked out, to show where it ends.
BESIDE_NAMES = regex.compile(
    rf"{cues.HONORIFICS}|[昨今本先明]日|[昨今明]天|[先今来]週|担当者?|弊社|我叫|我是|です|から"
    r"|입니다|[는을를의]\b|(?<=님)[이은과]|에게서?|한테|께서?|이고|이며|예요"
    r"|คุณ|นางสาว|นาง|นาย|ชื่อ|ผม|ดิฉัน|ฉัน|ครับ|ค่ะ|คะ|กรุณา|ช่วย|สวัสดี|เบอร์|โทร|ติดต่อ"
    r"|ที่|ได้|ให้|ไม่|ของ|และ|เป็น|ว่า|แล้ว|เมื่อ(?:วาน)?|ด้วย|หน่อย|ถึง|จาก|กับ|เรื่อง|อยู่|ต้อง|อยาก"
    r"|เขียน|ส่ง|สั่ง|นี้|नमस्ते|\b(?:اسمي|أنا|السيدة?|الأستاذة?|الدكتورة?|إلى|على|عن|في|من|هو|هي|هستم"
    r"|שמי|שלי|नाम|है|को)\b"
)
# What follows one of these in Thai is a verb, however far the model's find runs on.
BEFORE_THAI_VERB = regex.compile("(?<=ต้อง|อยาก|ไม่|ได้|กรุณา|ช่วย)")
# After a verb such as "contact", `คุณ` is a title. Before "later" and the like, it means "you".
THAI_TITLE = regex.compile(
    "(?:ติดต่อ|โทรหา|เรียน|แจ้ง)คุณ(?!ภาย|กลับ|พรุ่ง|อีก|โดย|ใน|ทาง|ผ่าน|ทัน|หลัง|ก่อน|วัน|ตอน|เร็ว|ตาม"
    "|เพื่อ|หาก|ถ้า|ล่วง|ลูกค้า|ไป|มา|ทราบ|เกี่ยว|ทุก|ช่วง|เวลา|อย่าง|หมอ|ครู|พ่อ|แม่|ผู้|ภาพ|สมบัติ) ?"
)
# Places that hold only a name: the line under a closing, and a form's field for a name's reading.
_WORD = r"(?P<word>[\p{Lo}ー][\p{Lo}\p{M}ー]{1,15})"
NAME_ALONE = regex.compile(
    r"(?:(?:التحية|تحياتي|تحياتنا|الشكر|التقدير|الاحترام|شكرا\p{M}?|با تشکر|با احترام|בברכה|תודה"
    r"|धन्यवाद|सादर|ขอบคุณ(?:มาก)?(?:ค่ะ|ครับ)?|นับถือ)[,،.!]? ?\r?\n\s{0,3}"
    rf"(?!فريق|قسم|إدارة|خدمة|شركة|צוות|ทีม|ฝ่าย|แผนก|บริษัท){_WORD}(?: {_WORD}){{1,2}}"
    r"(?=\s*\Z|\r?\n[^\p{Lo}\s]))"
    rf"|(?:フリガナ|ふりがな|(?:氏名|名前)\(?カナ)\W{{1,4}}{_WORD}(?:[ ・]{_WORD})?"
)
KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
HAN = regex.compile(r"\p{Han}+")
JAPANESE = regex.compile(
    r"(\p{Han}{1,6}+(?!\p{Han})|[\p{Katakana}ー]{2,8})"
    r"(?:[ ・](\p{Han}{1,3}|[\p{Katakana}ー]{2,8})| ?(\p{Hiragana}{2}[\p{Hiragana}子]?)(?=\0))?"
)
JAPANESE_SURNAME = regex.compile(
    r"\p{Han}{1,2}[田野川山藤井木本村原島崎口西内谷沢澤橋岡松林森中辺部尾上下]"
)
KOREAN = regex.compile(r"(?<!\p{Hangul})(\p{Hangul}{2,3})(?=[은는이가을를의와과도]?(?!\p{Hangul}))")
KOREAN_ENDINGS = "에고다요게서로해한할된면가"
THAI = regex.compile(r"(?<!\p{Thai})(\p{Thai}{2,14})(?!\p{Thai})(?: (\p{Thai}{3,22})(?!\p{Thai}))?")
SPACED_WORD = regex.compile(r"[[\p{Arabic}\p{Hebrew}\p{Devanagari}]&&[\p{L}\p{M}]]{2,}", regex.V1)
JOINS_NAMES = ("بن", "بنت", "عبد", "أبو", "ابو", "آل", "בן")
# Common after a Chinese name of two characters, and rare as the last of three.
CHINESE_LITTLE_WORDS = (
    "的了是在和与與说說给給把被也都就要会會有到对對从從请請"
    "让讓跟及或为為已这這那我你他她吗呢吧写发打"
)

CASELESS_RUN = regex.compile(rf"{CASELESS.pattern}(?:[ ・]{CASELESS.pattern})*")
WHOLE_WORD = regex.compile(rf"{SPACED_WORD.pattern}|[\p{{Katakana}}ー]+", regex.V1)
SUSPECTED = 0.25  # our head's odds, from which a character is part of a name that it finds

# Each with the places of its words, and the points that its script's lists and rules give it.
Proposals = Iterator[tuple[list[tuple[int, int]], int]]


def candidates(reading: Reading, lexicon: Lexicon) -> Iterator[Candidate]:
    if not CASELESS.search(reading.text):
        return
    text = BESIDE_NAMES.sub(lambda word: "\0" * len(word[0]), reading.text)
    japanese = bool(KANA.search(reading.text))
    for words in _in_our_opinion(reading, text, lexicon):
        start, end = words[0][0], words[-1][1]
        points = model_points(reading, start, end) + cues.points(reading.text, start, end)
        likely = max(reading.mean_odds(NAME, *word) for word in words) >= LIKELY
        yield Candidate(words, ENOUGH if likely else points + opinion_points(reading, words))
    yield from _by_place(reading, text, lexicon)
    han = [_japanese] if japanese else [_chinese, _japanese_apart]
    for script in (*han, _korean, _thai, _spaced):
        for words, points in script(text, lexicon):
            start, end = words[0][0], words[-1][1]
            if BEFORE_THAI_VERB.match(reading.text, start) and len(words) == 1:
                continue
            points += model_points(reading, start, end) + cues.points(reading.text, start, end)
            yield Candidate(words, points + opinion_points(reading, words))


def _in_our_opinion(
    reading: Reading, text: str, lexicon: Lexicon
) -> Iterator[list[tuple[int, int]]]:
    """The words of each stretch that our head suspects. It takes a word whole or not at all."""
    odds = reading.odds_for(NAME).copy()
    for word in WHOLE_WORD.finditer(text):
        place = slice(*word.span())
        odds[place] = odds[place].mean()
    for run in CASELESS_RUN.finditer(text):
        for start, end in stretches_of(odds[slice(*run.span())] >= SUSPECTED):
            found = CASELESS.finditer(text, run.start() + start, run.start() + end)
            words = [
                (word.start() + _has_prefix(word[0], lexicon), word.end())
                for word in found
                if not _is_common(word[0], lexicon) or _has_prefix(word[0], lexicon)
            ]
            if words and words[-1][1] - words[0][0] > 1:
                yield words


def _by_place(reading: Reading, text: str, lexicon: Lexicon) -> Iterator[Candidate]:
    """Words that stand where only a name can, which need neither the model nor a list."""
    for alone in NAME_ALONE.finditer(reading.text):
        if "\0" not in text[alone.starts("word")[0] : alone.end()]:
            yield Candidate(alone.spans("word"), ENOUGH)
    for title in THAI_TITLE.finditer(reading.text):
        if (name := THAI.match(text, title.end())) and not _is_common(name[1], lexicon):
            yield Candidate([name.span(1)], ENOUGH)


def _is_common(word: str, lexicon: Lexicon) -> bool:
    """Whether it is one or two ordinary words, which the model took along with a name."""
    if lexicon.is_listed(word) or word in JOINS_NAMES:
        return False
    if (
        SPACED_WORD.match(word)
        and not word.startswith("ال")
        and lexicon.is_ordinary(word, Language(word))
    ):
        return True
    least = 2 if HAN.match(word) else 3
    halves = ((word[:cut], word[cut:]) for cut in range(least, len(word) - least + 1))
    return lexicon.is_token(word) or any(
        all(map(lexicon.is_token, pair)) and pair[0] not in lexicon.last
        for pair in halves
        if not SPACED_WORD.match(word)
    )


def _has_prefix(word: str, lexicon: Lexicon) -> bool:
    """In Arabic, `and`, `to` and `with` are letters that join the next word."""
    joined = word[0] in "وبل" and len(word) > 4 and word[1:] in lexicon.first
    return joined and word not in lexicon.first


def _stands_apart(text: str, start: int, end: int) -> bool:
    """As a name does in a signature, a table or a sentence in another script."""
    return not regex.search(r"[\p{Lo}\0]", text[max(0, start - 2) : start] + text[end : end + 2])


def _chinese(text: str, lexicon: Lexicon) -> Proposals:
    """A surname and one or two characters, which had better not be part of common words."""

    def is_word(start: int) -> bool:
        pair = text[start : start + 2] if start >= 0 else ""
        return len(pair) == 2 and pair.isalpha() and lexicon.is_token(pair)

    for run in HAN.finditer(text):
        for start in range(*run.span()):
            given = start + (2 if text[start : start + 2] in lexicon.chinese_last else 1)
            if text[start:given] not in lexicon.chinese_last or is_word(start - 1):
                continue
            if given >= run.end():
                if text.startswith("\0", given):  # a surname and a title
                    yield [(start, run.end())], 0
                continue
            if text[start] in CHINESE_LITTLE_WORDS or text[given] in CHINESE_LITTLE_WORDS:
                continue
            end = min(given + 2, run.end())
            if text[given:end] not in lexicon.first and (
                text[end - 1] in CHINESE_LITTLE_WORDS or is_word(given + 1)
            ):
                end = given + 1
            if lexicon.is_token(text[start:end]):  # such as `谢谢`
                continue
            listed = text[given:end] in lexicon.first
            points = (
                listed * (end - given)
                + (text[start] in lexicon.commonest_chinese)
                + (end - start > 2 and _stands_apart(text, start, end))
            )
            yield [(start, end)], points - (is_word(start) + is_word(given)) * (not listed)


def _japanese(text: str, lexicon: Lexicon) -> Proposals:
    for match in JAPANESE.finditer(text):
        whole = match[0]
        if len(whole) < 2 and not (whole in lexicon.last and text.startswith("\0", match.end())):
            continue
        listed = any(whole[:size] in lexicon.last for size in (2, 3))
        surname = 2 if listed else bool(JAPANESE_SURNAME.match(whole)) * (1 + (len(whole) > 3))
        given = any(whole[-size:] in lexicon.first for size in (2, 3))
        common = not listed and (lexicon.is_token(whole) or not HAN.match(whole))
        yield (
            [match.span(group) for group in (1, 2, 3) if match[group]],
            surname + given - 2 * common,
        )


def _japanese_apart(text: str, lexicon: Lexicon) -> Proposals:
    """Where there is no kana, only a Japanese surname shows that a name is not Chinese."""
    for words, points in _japanese(text, lexicon):
        if points > 0 and _stands_apart(text, words[0][0], words[-1][1]):
            yield words, points


def _korean(text: str, lexicon: Lexicon) -> Proposals:
    for match in KOREAN.finditer(text):
        name, full = match[1], len(match[1]) > 2
        if name[0] in lexicon.last and not lexicon.is_token(name):
            listed = full and name[1:] in lexicon.first
            signs = (
                listed,
                listed,
                full,
                name[0] in "김박최",
                text.startswith("\0", match.end()),
                _stands_apart(text, *match.span()),
            )
            ordinary = (lexicon.is_token(name[:2]), name[-1] in KOREAN_ENDINGS)
            yield [match.span()], sum(signs) - sum(ordinary) * (not listed)


def _thai(text: str, lexicon: Lexicon) -> Proposals:
    for match in THAI.finditer(text, overlapped=True):
        listed = match[1] in lexicon.first
        if listed or not _is_common(match[1], lexicon):
            if match[2] and not listed and match[1] in lexicon.last:
                continue  # a surname, and the word after it
            words = [match.span(group) for group in (1, 2) if match[group]]
            yield (
                words,
                2 * listed
                + (match[2] in lexicon.last)
                + bool(match[2])
                - (not listed and not match[2]),
            )


def _spaced(text: str, lexicon: Lexicon) -> Proposals:
    """Arabic, Hebrew and Devanagari: a given name, and the words after it that may belong to it."""
    words = list(SPACED_WORD.finditer(text))
    for index, first in enumerate(words):
        listed = first[0] in lexicon.first or first[0] in JOINS_NAMES[2:]
        prefix = _has_prefix(first[0], lexicon)
        listed = listed or prefix
        if not listed and lexicon.is_token(first[0]) and not text.endswith("\0 ", 0, first.start()):
            continue
        name = [first]
        for word in words[index + 1 : index + 4]:
            joined = word[0] in JOINS_NAMES or name[-1][0] in JOINS_NAMES
            surname = len(name) == 1 and (word[0].startswith("ال") or not lexicon.is_token(word[0]))
            surname = surname and (word[0].startswith("ال") or not _is_common(word[0], lexicon))
            if text[name[-1].end() : word.start()] != " " or not (
                joined or surname or lexicon.is_listed(word[0])
            ):
                break
            name.append(word)
        known = len(name) > 1 and lexicon.is_listed(name[-1][0])
        places = [(first.start() + prefix, first.end()), *(word.span() for word in name[1:])]
        yield places, listed * (1 + (len(name) > 1)) + known - (not listed)
