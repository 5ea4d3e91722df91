"""The scrubber with its real model. These model-written cases were used in tuning it."""

import ast
import base64
import gzip
import ipaddress
import json
import re
import time
from pathlib import Path

import numpy as np
import pytest
import regex
from faker.providers.person.de_DE import Provider as GermanNames
from stdnum import iban, luhn

from replay_sets.items import Item
from replay_sets.scrubbing.locales import Language
from replay_sets.scrubbing.protocol import ScrubSettings

# What is between ⟦ and ⟧ must go; all else must stay.
PRIVATE = [
    "Hi, I'm ⟦Priya⟧ ⟦Raghunathan⟧ and Dijkstra's algorithm fails in Jenkins.",
    "Please email ⟦Oluwaseun⟧ about the refund. Thanks, ⟦Zephyrine⟧ ⟦Quillfeather⟧",
    "hi this is ⟦marcus⟧ ⟦webb⟧, tell ⟦sarah⟧ i called",
    "Ticket ⟦Zebulon⟧ ⟦Quarrington⟧ wants a refund. Then tell Mr. ⟦Brown⟧.",
    "Customer ⟦Thaddeus⟧ ⟦Okonkwo⟧-⟦Reyes⟧ called twice.",
    "My name is ⟦Wilhelmina⟧ ⟦Featherstonehaugh⟧ and I need help.",
    "Write to ⟦Margaret⟧ ⟦Thornbury⟧ about invoice 4471.",
    "PATIENT: ⟦JOHN⟧ ⟦O'BRIEN⟧, seen today",
    "Sehr geehrter Herr ⟦Müller⟧, ⟦Jürgen⟧ ⟦Groß⟧ hat angerufen",
    "# Author: ⟦Jane⟧ ⟦Doe⟧\nuser = User(name='⟦Tom⟧ ⟦Baker⟧')",
    "Name,Plan\n⟦Aisha⟧ ⟦Khan⟧,pro\n⟦Wei⟧ ⟦Zhang⟧,free\n\nBest,\n⟦Kofi⟧",
    '{"first_name": "⟦Hope⟧", "note": "call\\n⟦Ingrid⟧ ⟦Solberg⟧", "phone": ⟦4155550132⟧}',
    "Reach ⟦m.g+x@acme-corp.co.uk⟧, ⟦(415) 867-5309⟧, ⟦+44 20 7946 0958⟧ or ⟦020 7946 0123⟧.",
    "It is ⟦415 555 0199⟧ or ⟦+1-202-555-0143⟧, ⟦555-867-5309⟧.",
    "Ship to ⟦742 Evergreen Terrace, Apt 4B, Springfield, IL 62704⟧. Thanks!",
    "Ship to ⟦12 Elm St⟧. Then wait.",
    "It is ⟦221B Baker Street, London NW1 6XE⟧ or ⟦Hauptstraße 5, 10115 Berlin⟧",
    "Card ⟦4111 1111 1111 1111⟧ or ⟦378282246310005⟧, cvv ⟦737⟧",
    "IBAN ⟦DE89 3704 0044 0532 0130 00⟧, routing number ⟦021000021⟧, account #⟦44556677⟧",
    "IBAN ⟦GB82WEST12345698765432⟧ is mine",
    "SSN ⟦078-05-1120⟧, NI ⟦QQ 12 34 56 C⟧, passport no. ⟦X1234567⟧",
    "From ⟦203.0.113.42⟧:443, ⟦10.4.3.7⟧ and ⟦2a02:c7f:8e2b::17⟧ to 127.0.0.1",
    "key=⟦sk-proj-abcDEF1234567890abcdefXYZ⟧ and ⟦AKIAIOSFODNN7EXAMPLE⟧",
    "password: ⟦hunter2!⟧ for postgres://app:⟦s3cr3t⟧@db.internal.net/x",
    "My password is ⟦sunshine⟧ and the old password was ⟦4821⟧.",
    "The password for the VPN is ⟦Tr0ub4dor&zq⟧, or try password ⟦hunter2⟧",
    "Login: admin\nPassword: ⟦marmalade⟧\nThe PIN for the safe is ⟦7731⟧",
    "My verification code is ⟦482 913⟧. Das Passwort ist ⟦Sommer24⟧",
    "Use API key ⟦9f8e7d6c5b4a3f2e⟧ with curl -s -u deploy:⟦opensesame⟧ localhost",
    "Post to https://hooks.slack.com/services/⟦T0000AAAA/B0000BBBB/abcdefghijklmnop⟧ now",
    "The account number for payroll is ⟦30917265⟧.",
    "I typed ⟦Winter2026#⟧ as my password. The other pass is ⟦Bluefish!82⟧ I think",
    "The wifi password is ⟦cardamombuns⟧ if it asks. It texted me the code ⟦604817⟧.",
    "Why does mysql -u report -p⟦r3portsOnly⟧ -h db1 fail?",
    "It won't take my password (⟦gr33nhouse⟧). The OTP I got is ⟦771204⟧.",
    "The temporary password you sent was ⟦vX4-pq9-Tm2⟧ and it is rejected.",
    "I can't log in. I use ⟦Maple!2021⟧ like always. What password did you try?\n⟦Rocket77⟧",
    "I changed the password from ⟦oldDog5x⟧ to '⟦blue moon rising⟧' and ⟦4821⟧ is my card PIN.",
    "Our passphrase is ⟦lantern otter violet marsh⟧. I set the PIN on my card to ⟦9034⟧.",
    "Can you check?\n\nThanks,\n⟦Dana⟧ ⟦Whitlock⟧\n⟦4155550187⟧",
    "⟦Иван⟧ ⟦Петров⟧\n⟦8 (916) 123-45-67⟧",
    "This is ⟦Pat⟧, my lamp is broken.",
    "⟦Will⟧ ⟦Thornbury⟧ called. Will you ring back? ⟦Will⟧ is waiting.",
    "GET /track?order=88&name=⟦Tom⟧+⟦Baker⟧&mail=⟦tb%40mailhost.test⟧&tel=⟦%2B44+20+7946+0958⟧&x=1",
    "请把合同发给⟦王小明⟧，地址是⟦北京市朝阳区建国路88号⟧，电话⟦１３８１２３４５６７８⟧，谢谢。",
    "请联系⟦Acme Corp⟧的人，密码是⟦Zx9!kq2m⟧，别告诉别人。",
    "⟦山田太郎⟧さんに⟦東京都渋谷区神南1丁目2番3号⟧へ送るよう伝えてください。",
    "⟦김민수⟧ 고객님께 ⟦010-2345-6789⟧로 연락해 주세요.",
    "กรุณาโทรหาคุณ⟦สมชาย⟧ ⟦ใจดี⟧ ที่⟦081-234-5678⟧ด้วยครับ",
    "مرحبا، اسمي ⟦محمد⟧ ⟦العتيبي⟧ ورقم هاتفي ⟦٠٥٥١٢٣٤٥٦٧⟧.",
    "Pay ⟦fr14\u202f2004\u202f1010\u202f0505\u202f0001\u202f3m02\u202f606⟧ today",
    "Try ⟦4111.1111.1111.1111⟧ instead",
    "Charge ⟦4111\u200b1111\u200b1111\u200b1111⟧ and write to ⟦lee&#64;mailhost.test⟧ about it.",
    "I'll meet you at ⟦Tawastintie 72, 18237 Knivsta⟧ after the concert.",
    "Mr. ⟦Turner⟧ said that ⟦Will⟧ would call. See /users/⟦tom⟧.⟦baker⟧/profile",
    "Card ⟦4111 1111\n1111 1111⟧ or ring ⟦415·555·0134⟧",
    "卡号是⟦6222 0212 3456 7890 123⟧，身份证⟦11010519491231002X⟧，⟦张三⟧和⟦李四⟧都来了。",
    "パスワードは⟦sakura2024⟧です",
    "Передайте ⟦Ивану⟧ ⟦Петрову⟧ привет",
    "أرجو الاتصال ب⟦محمد⟧ ⟦العتيبي⟧ غدا",
    "请把发票发到⟦lee.doe@mailhost.test⟧，收件人是⟦王小明⟧，谢谢。",
    "Jag bor på ⟦Storgatan 18, 114 55 Stockholm⟧.",
    "Jag bor på ⟦Storgatan 18, 114 55 Stockholm⟧. Mvh ⟦Åsa⟧ ⟦Lindqvist⟧",
    "Entreguem em ⟦Lagoa Montenegro, Vila Nova, 39366161 Teixeira de Machado / PR⟧, por favor.",
    "Spedire a ⟦Gianluca⟧ ⟦Ferraro⟧, ⟦Via Garibaldi 45⟧.",
    "Λέγομαι ⟦Νίκος⟧ ⟦Παππάς⟧, ⟦Ερμού 25, 105 63 Αθήνα⟧.",
    "นางสาว⟦อรทัย⟧ ⟦พงษ์ไพร⟧ต้องการยกเลิกบัตร",
    "กรุณาติดต่อคุณ⟦วิภาวดี⟧ที่เบอร์⟦081-234-9876⟧ค่ะ",
    "ขอบคุณค่ะ\n⟦พิมพ์ชนก⟧ ⟦แสงทอง⟧",
    "مع التحية،\n⟦ليلى⟧ ⟦حداد⟧",
    "フリガナ：⟦タカハシ⟧ ⟦ユウコ⟧、電話⟦090-1234-8765⟧",
    "Amex ⟦3782-822463-10005⟧ charged twice.",
    "Cookie: sessionid=⟦k3j9x0q2m7v5b1n8c4z6a2s9d7f1g3h5⟧; why am I logged out?",
    "I am ⟦James⟧ ⟦Whitfield⟧. See ⟦JamesWhitfield⟧_cv.pdf and /u/⟦jameswhitfield⟧",
    "My email ⟦karen.holt@gmail⟧,com is rejected. Why?",
    "Pay me at UPI ⟦ravi.k92@okhdfcbank⟧ or a/c ⟦50100234567812⟧.",
    "Ship to ⟦北京市朝阳区建国路88号⟧，邮编⟦100022⟧",
    '{"addr1":"⟦880 Juniper Ct⟧","postal":⟦97035⟧}',
    "Do you deliver to ⟦LS6 2QT⟧? My zip is ⟦97214⟧, if that helps.",
    "I keep typing ⟦marmalade77⟧ and the portal says it's wrong.",
    "⟦鷲尾奏太⟧から見積もりの返事がまだ来ない。",
    "اكتب رسالة اعتذار إلى ⟦مهند⟧ ⟦الزعبي⟧ بسبب تأخر الشحنة.",
    "⟦Alice⟧ and ⟦Bob⟧ are on ⟦415-555-0134⟧, behind ⟦192.168.1.17⟧",
    "⟦Acme Corp⟧ filed ⟦CUST-99182⟧ about Ada Lovelace",
]
INTACT = [
    "Use Django with Kafka, Cassandra and Redis in Julia or Ruby.",
    "Run a Monte Carlo simulation with Runge-Kutta, Floyd-Warshall, Adam and Black-Scholes.",
    "class Parser(Base):\n    password = os.environ['PW']\n    token = lexer.next_token()",
    "git@github.com:org/repo.git at 9fceb02d0ae598e95dc970b74767f19372d61af8, logo@2x.png",
    "On 2024-03-15 at 12:30:45, version 1.2.3.4 took 1234567890 ns; pi is 3.14159265358979.",
    "Request 123e4567-e89b-12d3-a456-426614174000 has mask 255.255.255.0 and a[1::2].",
    "Will you mark the bill as paid in May? Explain Bayes' theorem and the Fourier transform.",
    "My password is wrong, her password is expired and the password is too short.",
    "The password is SHA-256 hashed. A password 8-character minimum applies. Connect pin 13.",
    'password: string; password_hash2 = f(pw); print("Password: "+user.pw); input("Password: ")',
    "Sign in with OAuth2 on 64-bit hosts, see RFC-6749 and @param; my password is too old.",
    "Fit 4 | 24592653  32451966  21345942 and -0.30115053 1.182369 -0.73 to a line.",
    "请用高效的方法整理这份周报，然后列出三个常见的问题。",
    "이번 주 배송 문제를 정리해 주세요.",
    "Population rose from 1 234 567 to 2 345 678. My order number is 48213377.",
    "Why is 2147483647 + 1 negative in Java?",
    "Input:\n3\n100 200 3000\nOutput:\n3300\nInput:\n3\n212 736 5001\nWrite the program.",
    '<path d="M 120 340 5600 780 L 415 555 0193"/> renders nothing',
    "مع التحية،\nفريق الدعم",
    "เราจะติดต่อคุณภายหลัง เราจะโทรหาคุณพรุ่งนี้ค่ะ",
    "How can Alice prove to Bob that she owns user@example.com?",
    "postgres://user:password@localhost:5432/mydb fails behind 192.168.1.1 in 10.0.0.0/16",
    "api_key = 'YOUR_API_KEY_HERE'; max_tokens: 100000; std::vector<int> getUserById2FactorAuth",
]


REPORTED = json.loads((Path(__file__).parents[1] / "reported/scrubbing.json").read_bytes())


def pieces_of(marked):
    return marked.replace("⟧", "⟦").split("⟦")


def asking(text, **fields):
    return Item(messages=[{"role": "user", "content": text}], **fields)


def scrubbed(scrubber, *texts):
    return [
        each.item["messages"][0]["content"] for each in scrubber.scrub(list(map(asking, texts)))
    ]


@pytest.fixture(scope="module")
def scrubber(finder):
    """It has read the cases already, which is much faster all at once."""
    from replay_sets.scrubbing.scrubber import Scrubber

    made = Scrubber(ScrubSettings("00", ["acme corp"], [r"CUST-\d+"], ["Ada Lovelace"]), finder)
    private = ("".join(pieces_of(marked)) for marked in PRIVATE)
    scrubbed(made, *private, *INTACT, *(text for text, _, _ in REPORTED.values()))
    return made


@pytest.mark.parametrize("marked", PRIVATE)
def test_details_go_and_the_rest_stays(scrubber, marked):
    pieces = pieces_of(marked)
    [result] = scrubbed(scrubber, "".join(pieces))
    replaced = re.fullmatch("(.+?)".join(map(re.escape, pieces[::2])), result, re.DOTALL)
    assert replaced, result
    assert [detail for detail in pieces[1::2] if detail in replaced.groups()] == []
    assert [detail for detail in pieces[1::2] if len(detail) > 4 and detail in result] == []


@pytest.mark.parametrize("text", INTACT)
def test_code_and_technical_terms_are_intact(scrubber, text):
    assert scrubbed(scrubber, text) == [text]


@pytest.mark.parametrize("name", REPORTED)
def test_reported_inputs(scrubber, name):
    text, gone, kept = REPORTED[name]
    [result] = scrubbed(scrubber, text)
    assert [each for each in gone + kept if each in result] == kept


def test_threads_take_turns_to_parse_the_headers_of_weights(monkeypatch):
    from replay_sets.scrubbing.model import network

    parse, under_way, at_once = ast.literal_eval, [], set()

    def slowly(header):
        under_way.append(header)
        time.sleep(0.002)
        at_once.add(len(under_way))
        under_way.remove(header)
        return parse(header)

    model = network.Network()
    monkeypatch.setattr(network, "THREADS", 2)
    monkeypatch.setattr(ast, "literal_eval", slowly)
    model.odds(["I am Priya Raghunathan.", "I am Marcus Webb."], "")
    assert at_once == {1}


def test_stand_ins_keep_the_script_and_the_language(scrubber):
    forms = {
        "你好，我叫王小明，请回电。": r"你好，我叫(\p{Han}{2,4})，请回电。",
        "山田太郎さんに伝えてください。": r"([\p{Han}\p{Hiragana}]{2,7})さんに伝えてください。",
        "제 이름은 김민수입니다.": r"제 이름은 (\p{Hangul}{3})입니다.",
        "Меня зовут Иван Петров.": r"Меня зовут (\p{Cyrillic}+) \p{Cyrillic}+\.",
        "Mein Name ist Jürgen und ich habe eine Frage.": r"Mein Name ist (\w+) und ich habe .*",
        "電話は０９０－１２３４－５６７８です。": r"電話は([０-９－]{13})です。",
        "العنوان: ١٥ شارع التحرير": r"العنوان: (\d\d [\p{Arabic} ]+)",
        "Ich wohne in der Lindenstraße 14a.": r"Ich wohne in der (\D+ \d\da)\.",
        "/find?name=Ren%C3%A9e+Dubois&page=2": r"/find\?name=([\w%]+)\+[\w%]+&page=2",
    }
    made = [
        regex.fullmatch(forms[text], new)
        for text, new in zip(forms, scrubbed(scrubber, *forms), strict=True)
    ]
    assert all(match and match[1] not in text for match, text in zip(made, forms, strict=True)), (
        made
    )
    assert made[4][1] in GermanNames.first_names_male


def test_private_ids_are_replaced_but_other_ids_and_the_words_of_schemas_stay(scrubber):
    private = ["4155550134", "+447700900123", "user-415-555-0134", "user-4158675309", "sarah"]
    private += ["JamesWhitfield_0412"]
    plain = ["100234", "dfc9be7c176d46bb", "INC0012345", "ticket-88213"]
    beside = {
        "checks": [{"type": "contains", "value": ["celsius"]}],
        "response_format": {"enum": ["celsius", "twilio"]},
    }
    made = scrubber.scrub([asking("Hi", key=key, **beside) for key in private + plain])
    assert [each.item["key"] for each in made if each.item["key"] in private + plain] == plain
    assert {name: made[0].item[name] for name in beside} == beside


def test_what_scrubbing_cannot_vouch_for(scrubber):
    texts = ["Call ნინო ბერიძე", f"See data:image/png;base64,{'iVBO' * 30}", "Is α in ℝ? ಠ_ಠ 𝑥𝑦"]
    script, file, symbols = (each.left_out for each in scrubber.scrub(list(map(asking, texts))))
    assert "script" in script and "file" in file and not symbols


def test_an_encoded_file_is_left_out_however_short_but_talk_of_one_is_not(scrubber):
    files = ["data:text/csv;charset=utf-8;base64,U2FyYWgsNDE1", "DATA:;BASE64,U2FyYWg="]
    talk = ['<img src="data:image/png;base64,...">', "`data:image/png;base64,${bytes}`"]
    made = scrubber.scrub(list(map(asking, files + talk)))
    assert ["file" in each.left_out for each in made] == [True, True, False, False]


def test_encoded_text_is_never_passed_on_but_hashes_and_paths_are(scrubber):
    row = "Sarah Connolly,4539148803436467,415-555-0111\n"
    long = (row * 9).encode()
    hidden = [base64.b64encode(row.encode(each)) for each in ("utf-8", "utf-16-le")]
    hidden += [base64.encodebytes(long), base64.b64encode(gzip.compress(long, mtime=0))]
    hidden += [b"https://x.test/u/" + base64.urlsafe_b64encode(long), long.hex().encode()]
    hidden += [base64.b64encode("王小明 13812345678".encode())]
    made = scrubber.scrub([asking(f"What is in this? {each.decode()}") for each in hidden])
    for each, data in zip(made, hidden, strict=True):
        is_replaced = data[-20:].decode() not in each.item["messages"][0]["content"]
        assert is_replaced or "encoded" in each.left_out
    assert made[3].left_out
    plain = [
        "Authorization: Basic YWRtaW46aHVudGVyMjAyNA==",
        "git show 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "src/main/java/org/AbstractSingletonProxyFactoryBean/" * 3,
    ]
    assert not any(each.left_out for each in scrubber.scrub(list(map(asking, plain))))


@pytest.mark.parametrize(
    ("text", "locale"),
    [
        ("Spedire a Gianluca Ferraro, Via Garibaldi 45.", "it_IT"),
        ("Bitte an Jörg Weißmüller liefern.", "de_DE"),
        ("Mvh Åsa Lindqvist, Storgatan 18", "sv_SE"),
        ("Thanks, Pat", "en_US"),
        ('{"name": "Tom Baker", "plan": "pro"}', "en_US"),
    ],
)
def test_a_short_prompt_gets_stand_ins_in_its_language(text, locale):
    assert Language(text).locale_for("name") == locale


def test_a_detail_is_found_wherever_it_falls_in_a_long_text(scrubber):
    texts = [
        f"{'and so ' * words}my name is Oluwaseun Quillfeather. {'Go on. ' * 9}"
        for words in (100, 103, 110)
    ]
    assert not any(
        "Oluwaseun" in each or "Quillfeather" in each for each in scrubbed(scrubber, *texts)
    )


def test_one_person_has_one_stand_in_everywhere(scrubber):
    arguments = json.dumps({"to": "José García", "mail": "jg@mail.net", "phone": 4155550132})
    call = {"id": "c", "type": "function", "function": {"name": "send", "arguments": arguments}}
    item = Item(
        key="jg@mail.net",
        messages=[
            {"role": "user", "name": "jgarcia", "content": "I am José García, jg@mail.net"},
            {"role": "assistant", "content": None, "tool_calls": [call]},
        ],
        reference="GARCÍA",
        checks=[{"type": "contains", "value": ["José"]}],
    )
    made = scrubber.scrub([item])[0].item
    sent = json.loads(made["messages"][1]["tool_calls"][0]["function"]["arguments"])
    first, last = sent["to"].split()
    assert first != "José" and last != "García" and sent["phone"] != 4155550132
    assert made["messages"][0] == {"role": "user", "content": f"I am {sent['to']}, {sent['mail']}"}
    assert (made["key"], made["reference"]) == (sent["mail"], last.upper())
    assert made["checks"][0]["value"] == [first]
    assert scrubbed(scrubber, "Ask José García.") == [f"Ask {sent['to']}."]


def test_stand_ins_pass_the_checks_that_the_originals_did(scrubber):
    details = ("4111111111111111", "DE89370400440532013000", "10.1.2.3", "10.1.2.200")
    card, account, host, neighbour = made = scrubbed(scrubber, *details)
    assert not set(made) & set(details)
    assert luhn.is_valid(card) and iban.is_valid(account, check_country=False)
    assert ipaddress.ip_address(neighbour) in ipaddress.ip_network(f"{host}/24", strict=False)


def test_stand_ins_fail_the_checks_that_the_originals_did(scrubber):
    details = ("4539 1488 0343 6468", "DE88 3704 0044 0532 0130 00")
    card, account = made = scrubbed(scrubber, *details)
    assert not set(made) & set(details)
    assert not luhn.is_valid(card.replace(" ", ""))
    assert not iban.is_valid(account, check_country=False)


@pytest.mark.timeout(30)
def test_no_rule_is_slow_on_repeated_text(scrubber, monkeypatch):
    """The model is left out, since its time grows only with a text's length."""
    monkeypatch.setattr(scrubber.finder, "readings", {})
    monkeypatch.setattr(
        scrubber.finder.network, "odds", lambda texts, lead: [np.zeros((len(t), 10)) for t in texts]
    )
    units = ["a", "1", "1 ", "Aa ", "a.", "a@", "1 Aa ", ":", "token:", "sk-", "pw for ", "curl "]
    units += ["PIN ", "my password ", "王", "ก", "%20", "?a=+"]
    assert all(scrubbed(scrubber, *(unit * (10_000 // len(unit)) for unit in units)))
