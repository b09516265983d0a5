"""`dump --locals` shows what the variables hold, within a budget."""

import sys

import pytest

from dumps import dump_json
from harness import WORKLOADS, ready


def locals_by_function(*command, flags=(), **options):
    with ready(*command, **options) as target:
        threads = dump_json("--locals", *flags, "-p", target.pid)
    frames = [frame for thread in threads for frame in thread["frames"]]
    return {frame["name"].rpartition(".")[2]: frame["locals"] for frame in frames}


def reprs(variables):
    return {variable["name"]: variable["repr"] for variable in variables}


def test_values_arguments_and_closures(python):
    found = locals_by_function(python.path, WORKLOADS / "variables.py")
    address = {variable["name"]: variable["addr"] for variable in found["holder"]}["impostor"]
    assert reprs(found["holder"]) == {
        "integers": str([0, 1, -1, 2**30, -(2**63), 10**30]),
        "enormous": "(+bigint, -bigint)",
        "constants": "(True, False, None)",
        "reals": "[0.1, -2.0, 1e+100, 0.30000000000000004, -inf, nan]",
        "strings": r'["", "a\"\\\n\x1b", "é", "関", "𠜎"]',
        "octets": "b" * (python.version >= (3,)) + r'"a\x00\xff"',
        "containers": '[(), (1,), [], {}, {"key": {1: (2, 3)}}]',
        "collections_": "[set(), {4}, frozenset({7}), (1, 2)]",
        "cycle": "[1, [...]]",
        "ring": '{"self": {...}}',
        "deep": "[" * 33 + "..." + "]" * 33,
        "long_list": str(list(range(100)))[:125] + "...",
        "long_text": '"' + "é" * 124 + "...",
        "impostor": f"<float at {address:#x}>",
    }
    assert {(each["name"], each["repr"], each["arg"]) for each in found["closures"] if each["name"] != "inner"} == {
        ("plain", "1", True),
        ("captured", '"changed"', True),
        ("rest", "(2,)", True),
        ("named", '{"three": 3}', True),
        ("shared", "[1]", False),
    }
    assert reprs(found["inner"]) == {"captured": '"changed"', "shared": "[1]"}


def test_numpy_scalars():
    scalars = "bool_(1), int8(-128), uint16(65535), int32(-5), uint64(2**64 - 1), float32(0.3), float64(2.5)"
    program = f"from numpy import *; import variables; variables.hold(scalars=[{scalars}])"
    found = locals_by_function(sys.executable, "-Bc", program, cwd=WORKLOADS)
    assert reprs(found["holder"]) == {"scalars": "[True, -128, 65535, -5, 18446744073709551615, 0.3, 2.5]"}


SECRET_NAMES = [
    *("password", "DB_PASS", "db_pwd2", "PGPASSWORD", "client_secret", "apiKey", "APIKey", "apikey", "STRIPE_KEY"),
    *("private_key", "aws_access_key_id", "token", "csrftoken", "accessToken", "auth", "cookies", "credentials", "dsn"),
]
PLAIN_NAMES = ["key", "sort_key", "keyword", "tokens", "tokenizer", "author", "passed", "bypass", "mapping", "session"]
SECRETS = {
    "headers": '{"X-Auth-Token": "hush"}',
    "nested": '[{"db": {b"passwd": ["hush"]}}, {1: 2}]',
    "pairs": '[("host", "h"), ("Cookie", "hush")]',
    "urls": '"redis://:hush@a:1/0 http://b:80/c@d pg://u:hu@sh@e"',
    "cut": '"x" * 105 + "://u:" + "hush" * 100 + "@h"',
    "no_password": "None",
    "use_auth": "True",
} | dict.fromkeys(SECRET_NAMES + PLAIN_NAMES, "1234")


def held_secrets(python, *flags):
    values = ", ".join(f"{name}={value}" for name, value in SECRETS.items())
    program = f"import variables; variables.hold({values})"
    return reprs(locals_by_function(python, "-Bc", program, cwd=WORKLOADS, flags=flags)["holder"])


@pytest.mark.usually_on("2.7", "3.14")
def test_what_looks_like_a_secret_is_masked(python):
    prefix = "b" * (python.version >= (3,))
    assert held_secrets(python.path) == {
        **dict.fromkeys(SECRET_NAMES, "<masked>"),
        **dict.fromkeys(PLAIN_NAMES, "1234"),
        "headers": '{"X-Auth-Token": <masked>}',
        "nested": '[{"db": {' + prefix + '"passwd": <masked>}}, {1: 2}]',
        "pairs": '[("host", "h"), ("Cookie", <masked>)]',
        "urls": '"redis://:<masked>@a:1/0 http://b:80/c@d pg://u:<masked>@e"',
        "cut": '"' + "x" * 105 + '://u:<masked>@h"',
        "no_password": "None",
        "use_auth": "True",
    }


def test_secrets_are_shown_on_request():
    shown = held_secrets(sys.executable, "--show-secrets")
    assert "masked" not in str(shown)
    assert all(shown[name] == SECRETS[name] for name in ("password", "headers", "pairs", "urls"))
