"""Words that say that a name comes next. Use `match` at the place where it would start."""

import regex

TITLES = (
    "mr|mrs|ms|miss|mx|dr|prof|professor|herr|herrn|frau|mme|madame|monsieur|señor|señora|sra|sir"
    "|signor|signora|dhr|mevr|pani|господин|госпожа"
)
SURE = regex.compile(
    rf"(?i)(?<=(?:\b(?:{TITLES})\.?|\b(?:my|his|her) (?:\w{{4,6}} )?(?:sur)?name"
    r"(?: is| was|['’]s):?"
    r"|\b(?:(?:меня|его|её) зовут|мене звати|je m['’]appelle|me llamo|ich heiße|mein name ist"
    r"|meu nome é|mi chiamo|nazywam się|λέγομαι)"
    r"|اسمي|السيدة?|الأستاذة?|الدكتورة?|آقای|خانم|שמי|मेरा नाम|श्री(?:मती)?) "
    r"|(?:\b|_)(?:first|last|full|given|family|sur|customer|patient|client|employee|contact|holder)"
    r"""[ _-]?name["']? ?[:=] ?["']?"""
    r"|(?:我叫|姓名[: 是]|氏名[: は]|名前は|名字[是叫]|收件人:|联系人:|이름은|성명:|성함은"
    r"|(?:ผม|ฉัน|หนู)ชื่อ|นางสาว|น\.ส\.) ?)"
)
WEAK = regex.compile(
    r"(?i)(?<=(?:\b(?:hi|hello|hey|dear|thanks|thank you|regards|sincerely|cheers|best|i['’]?m|i am"
    r"|this is|it['’]?s|named(?: h\w\w)?|called|calls me|signed|cc|attn|ask|tell|e-?mail|wife"
    r"|husband|son|daughter|colleague|manager|boss|friend|customer|patient|client|said|soy|sono"
    r"|suis|hallo|hola|bonjour|это|уважением|клиент|أنا|من)[,:]?"
    r"|\w[,.:]? @|todo\(|\n--|我是|我姓|[给給找]|客[户戶]|저는|担当[者は:]{1,2}"
    r"|คุณ|นาย|นาง|ชื่อ|ผม|ดิฉัน"
    r"|\b(?:name|author|from|to|owner|assignee|recipient|sender|user|payee|holder|first|last)"
    r"""["']? ?[:=])\s{0,3}["']?)"""
)
HONORIFICS = (
    "さん|様|さま|氏名?|くん|ちゃん|と申|先生|[部課社係]長|女士|小姐|[经經]理|老[师師]|同[学學]|[医醫]生"
    "|님|씨|고객|선생|[과부팀차사]장|대리|대표|교수"
)
HONORIFIC = regex.compile(f" ?(?:{HONORIFICS})")  # where a name would end


def points(text: str, start: int, end: int) -> int:
    if SURE.match(text, start):
        return 3
    return bool(WEAK.match(text, start)) + 2 * bool(HONORIFIC.match(text, end))
