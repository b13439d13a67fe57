"""Which secrets are reported, and that each is hidden. All are made up at run time."""

import random
import string
from base64 import b64encode
from textwrap import wrap

import pytest

from orchestrata.analysis.secrets import masked


def noise(length, letters=string.ascii_letters + string.digits, seed=7):
    return "".join(random.Random(seed).choices(letters, k=length))


TOKEN = "ghp_" + noise(36)
TOKENS = [
    TOKEN,
    "github_pat_" + noise(82),
    *(f"gl{kind}-" + noise(25) for kind in ("pat", "rt", "soat", "cbt", "imt")),
    "AKIA" + noise(16, string.ascii_uppercase),
    "aws_secret_access_key = " + noise(40),
    "AccountKey=" + noise(86) + "==",
    "xoxb-" + noise(12, string.digits) + "-" + noise(24),
    "https://hooks.slack.com/services/T0A1/B0B2/" + noise(24),
    "sk_live_" + noise(99),
    f"SG.{noise(22)}.{noise(43)}",
    "sq0csp-" + noise(43),
    "pypi-AgEIcHlwaS5vcmc" + noise(90),
    "npm_" + noise(36),
    f"sk-proj-{noise(74)}T3BlbkFJ{noise(74)}",
    "sk-ant-api03-" + noise(95),
    "AIza" + noise(35),
    "hf_" + noise(34, string.ascii_letters),
]
BODY = wrap(b64encode(random.Random(1).randbytes(400)).decode(), 64)
HEADER, FOOTER = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
KEY = [HEADER, *BODY, FOOTER]


@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
def test_a_token_is_reported_and_hidden(read, token):
    [concern] = read({}, {"deploy.py": f'\nTOKEN = "{token}"  # pragma: allowlist secret\n'})
    assert (concern.kind, concern.places[0].line) == ("secret", 2)
    assert token[-12:] not in str(concern) + masked(f"-{token}\n+x\\n{token}")


def test_a_mask_says_what_it_hides():
    assert masked(f"Use {TOKEN}.") == "Use ghp_[secret hidden]."


@pytest.mark.parametrize(
    "text",
    [
        "ghp_" + "x" * 36,
        "AKIAIOSFODNN7" + "EXAMPLE",
        "xoxb-123-token",
        f'password = "{noise(30)}"',
        f"data:{noise(30)}AKIA{noise(16, string.ascii_uppercase)}",
        f'if line == "{HEADER}":\n    read_until("{FOOTER}")',
        "\n".join(KEY).replace("RSA PRIVATE KEY", "CERTIFICATE"),
        noise(64, "0123456789abcdef"),
    ],
    ids=range(8),
)
def test_a_look_alike_is_left_alone(read, text):
    assert not read({}, {"a.txt": text})
    assert masked(text) == text


@pytest.mark.parametrize("joint", ["\n", "\r\n", "\\n", '\\n" +\n  "', "\n    ", " "])
def test_a_private_key_is_reported_and_hidden(kinds, joint):
    text = joint.join(KEY)
    assert kinds({}, {"key": text}) == "secret"
    assert not any(line[-8:] in masked(text) for line in BODY)
    assert masked(text).count("\n") == text.count("\n")


@pytest.mark.parametrize("sign", ["", "+", "-", " "])
@pytest.mark.parametrize(
    "lines", [KEY, KEY[:3], KEY[2:5], KEY[3:4], KEY[-3:], KEY[-2:]], ids=range(6)
)
def test_a_part_of_a_key_is_hidden_in_a_patch(sign, lines):
    hidden = masked("\n".join(sign + line for line in lines))
    assert not any(line[-8:] in hidden for line in BODY)
    assert [line.startswith(sign) for line in hidden.split("\n")] == [True] * len(lines)


def test_a_secret_that_was_there_or_moves_is_not_added(kinds):
    assert not kinds({"a": TOKEN}, {"a": f"new\nt = {TOKEN}"})
    assert not kinds({"a": TOKEN}, {"a": None, "b": f"new\n{TOKEN}"})
    assert kinds({"a": TOKEN}, {"a": f"new\n{TOKEN}", "b": TOKEN}) == "secret"


def test_a_secret_is_found_in_utf_16(kinds):
    assert kinds({}, {"a.ps1": TOKEN.encode("utf-16")}) == "secret"


def test_a_digest_ignores_lines_and_needs_the_servers_key(read, settings):
    digest = read({}, {"a": TOKEN})[0].digest
    assert read({}, {"a": f"\n\n{TOKEN}"})[0].digest == digest
    settings.SECRET_KEY = "another"
    assert read({}, {"a": TOKEN})[0].digest != digest


def test_a_digest_covers_the_secrets_that_are_not_listed(read):
    files = {f"{n:02}": "ghp_" + noise(36, seed=n) for n in range(40)}
    first, second = read({}, files), read({}, files | {"39": files["39"] + "\n" + TOKEN})
    assert len(first) == 10
    assert first[-1].detail == second[-1].detail
    assert first[-1].digest != second[-1].digest


def test_a_secret_in_the_title_of_a_removed_test_is_hidden(read):
    test = f"it('{'long ' * 12}{TOKEN}', () => {{ expect(a).toBe(1) }})"
    assert TOKEN[:10] not in read({"a.test.js": test}, {"a.test.js": None})[0].detail
