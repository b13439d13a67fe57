import pytest

from orchestrata.rules import documents
from orchestrata.rules.predicates import Reading, clean_predicates

BOM = "\ufeff"


def holds(name, text, **test):
    (predicate,) = clean_predicates([{"file": name, **test}])
    document = documents.parse(documents.format_of(name), text.encode())
    return predicate.holds(predicate.inside(documents.Document(document)))


@pytest.mark.parametrize("save", [str, BOM.__add__, lambda text: text.replace("\n", "\r\n")])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"feature": {"flag": true}}\n'),
        ("a.JSON", '// On for all\n{"feature.flag": true, "url": "a://b/*" /* for now */}\n'),
        ("web/tsconfig.base.json", '{"feature": {"flag": true,},}\n'),
        ("a.toml", "# On for all\n[feature]\nflag = true # for now\n"),
        ("a.toml", '"feature.flag" = true\n'),
        ("a.toml", 'at = 07:30\nbold = "\\e[1m"\nfeature = {\n  flag = true, # for now\n}\n'),
        ("a.yml", "# On for all\nfeature:\n  flag: true # for now\n"),
        ("a.yaml", "---\nfeature.flag: True\n"),
        ("a.yaml", "kind: Service\n---\nfeature: {flag: true}\n...\n---\n# The end\n"),
        ("a.yaml", "url: !Ref Bucket\nrun: !reference [.setup, script]\nfeature: {flag: true}\n"),
        ("a.yaml", "op: =\n!Sub key: <<\nfeature: !override\n  flag: true\n"),
        ("a.yaml", "base: &base {flag: true}\nfeature:\n  <<: *base\n"),
    ],
)
def test_configs_read_the_same_however_they_are_saved(name, text, save):
    assert holds(name, save(text), at="feature.flag", equals=True)
    assert not holds(name, save(text), at="feature.flag", equals=1)


@pytest.mark.parametrize(
    ("text", "at", "value"),
    [
        ("on: {push: 1}", "on.push", 1.0),
        ("country: NO", "country", "NO"),
        ("url: !Ref Bucket", "url", {"!Ref": "Bucket"}),
        ("a: [!If [c, !Ref b, 1]]", "a", [{"!If": ["c", {"!Ref": "b"}, 1]}]),
        (
            "a: !!python/object/apply:os.getpid []",
            "a",
            {"tag:yaml.org,2002:python/object/apply:os.getpid": []},
        ),
        ("kind: A\n---\n---\nkind: B", "[1].kind", "B"),
        ("app: web\n---\napp: web", "app", "web"),
        ("404: gone", "404", "gone"),
        ("hosts: [{name: a}]", "hosts[0].name", "a"),
        ("hosts: [{name: a}]", "hosts.0", {"name": "a"}),
        ("tool: {a.b: {c: null}}", 'tool."a.b".c', None),
        ("day: 2026-01-02", "day", "2026-01-02"),
        ("{a.b: 1, a: {b: 2}}", ["a", "b"], 2),
        ("cafe\u0301: 1", "caf\u00e9", 1),
    ],
)
def test_values_are_found(text, at, value):
    assert holds("a.yaml", text, at=at, equals=value)


TEXT = "2024_01 1_0.5 0b11 -0x1 +0o7 0x_1 0o8 1:30 = << yes Off 2026-1-2 2026-13-45 -.nan _ . 1e"
TYPED = {"010": 10, "0o10": 8, "0x1F": 31, "+1": 1, "1.": 1, ".5e1": 5, "1e3": 1000, "~": None}


@pytest.mark.parametrize("directive", ["", "%YAML 1.1\n---\n"])
@pytest.mark.parametrize(
    ("plain", "value"),
    [*((each, each) for each in TEXT.split()), *TYPED.items(), ("", None), ("!!str 1", "1")],
)
def test_yaml_scalars_follow_the_core_schema(directive, plain, value):
    assert holds("a.yaml", f"{directive}a: {plain}\n", at="a", equals=value)


def test_a_tagged_value_is_not_the_bare_value_but_contains_its_text():
    assert not holds("a.yaml", "url: !Ref Bucket", at="url", equals="Bucket")
    assert holds("a.yaml", "url: !Sub s3://${Bucket}", at="url", contains="s3://")


def test_documents_that_disagree_equal_nothing_and_say_how_to_choose():
    text = "replicas: 3\n---\nreplicas: 1\n"
    (predicate,) = clean_predicates([{"file": "a.yaml", "at": "replicas", "equals": 3}])

    document = documents.Document(documents.parse("YAML", text.encode()))
    assert "several documents" in predicate.inside(document).problem
    assert holds("a.yaml", text, at="replicas", exists=True)


def test_a_path_that_could_mean_two_values_satisfies_nothing():
    (predicate,) = clean_predicates([{"file": "a.json", "at": "a.b", "exists": True}])

    reading = predicate.inside(documents.Document({"a.b": 1, "a": {"b": 2}}))

    assert not predicate.holds(reading)
    assert "list of keys" in reading.problem


@pytest.mark.parametrize(
    ("test", "reading", "expected"),
    [
        ({"equals": None}, Reading(), False),
        ({"equals": None}, Reading(True, None), True),
        ({"exists": False}, Reading(True, None), False),
        ({"equals": [0]}, Reading(True, [False]), False),
        ({"equals": []}, Reading(True, {}), False),
        ({"equals": {"a": 1, "b": 2}}, Reading(True, {"b": 2, "a": 1}), True),
        ({"contains": "a\nb"}, Reading(True, "a\r\nb"), True),
        ({"contains": "a"}, Reading(True, ["ab"]), False),
        ({"exists": False}, Reading(problem="Unreadable"), False),
    ],
)
def test_values_compare_as_json_does(test, reading, expected):
    assert clean_predicates([{"state": "k", **test}])[0].holds(reading) is expected


def bomb(join):
    levels = (f"l{n}: &l{n} {join(', '.join([f'*l{n - 1}'] * 10))}" for n in range(1, 12))
    return "l0: &l0 {a: 1}\n" + "\n".join(levels)


@pytest.mark.parametrize(
    ("form", "text", "cause"),
    [
        ("JSON", '{"a": ', "not valid JSON"),
        ("JSON", "", "not valid JSON"),
        ("JSON", '/* One\nTwo */\n{"a": 1,}', "line 3"),
        ("JSON", "{a: 1}", "not valid JSON"),
        ("JSON5", '{"a": ', "not valid JSON5"),
        ("JSON5", "[" * 100_000, "nested too deeply"),
        ("JSON", "[" * 100_000, "nested too deeply"),
        ("TOML", "a = \nb = 1", "line 1"),
        ("TOML", "a = " + "[" * 100_000, "nested too deeply"),
        ("YAML", "a: 1\na: 2", "duplicate key"),
        ("YAML", "a: 1\n---\nb: [", "line 3"),
        ("YAML", "a: !!int many", "not valid YAML"),
        ("YAML", "a: \0", "not valid YAML"),
        ("YAML", "a: &a [*a]", "expands to more"),
        ("YAML", bomb(lambda aliases: f"[{aliases}]"), "expands to more"),
        ("YAML", bomb(lambda aliases: f"{{<<: [{aliases}]}}"), "expands to more"),
    ],
    ids=lambda part: part[:20].encode().hex() if len(part) > 20 or "\0" in part else part,
)
def test_a_file_that_cannot_be_parsed_is_named_with_the_cause(form, text, cause):
    with pytest.raises(documents.Unreadable, match=cause):
        documents.parse(form, text.encode())
