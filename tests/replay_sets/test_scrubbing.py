"""The scrubber with its real model. These model-written cases were used in tuning it."""

import ipaddress
import json

import pytest
from stdnum import iban, luhn

from replay_sets.items import Item
from replay_sets.scrubbing.patterns import find_forms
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
    "api_key = 'YOUR_API_KEY_HERE'; max_tokens: 100000; std::vector<int> getUserById2FactorAuth",
]


@pytest.fixture(scope="module")
def scrubber():
    from replay_sets.scrubbing.scrubber import Scrubber

    return Scrubber(ScrubSettings("00", ["acme corp"], [r"CUST-\d+"], ["Ada Lovelace"]))


def scrubbed(scrubber, *texts):
    items = [Item(messages=[{"role": "user", "content": text}]) for text in texts]
    return [each.item["messages"][0]["content"] for each in scrubber.scrub(items)]


@pytest.mark.parametrize("marked", PRIVATE)
def test_details_go_and_the_rest_stays(scrubber, marked):
    pieces = marked.replace("⟧", "⟦").split("⟦")
    [result] = scrubbed(scrubber, "".join(pieces))
    assert [detail for detail in pieces[1::2] if detail in result] == []
    assert [rest for rest in pieces[::2] if rest not in result] == []


@pytest.mark.parametrize("text", INTACT)
def test_code_and_technical_terms_are_intact(scrubber, text):
    assert scrubbed(scrubber, text) == [text]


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


@pytest.mark.timeout(30)
@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "1",
        "1 ",
        "Aa ",
        "a.",
        "a@",
        "1 Aa ",
        ":",
        "token:",
        "sk-",
        "pw for ",
        "curl ",
        "PIN ",
        "my password ",
    ],
)
def test_no_pattern_is_slow_on_repeated_text(unit):
    assert all(span.end <= 50_000 * len(unit) for span in find_forms(unit * 50_000))
