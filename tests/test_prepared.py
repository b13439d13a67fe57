"""Every `@prepared` query equals its plain form, and a builder that cannot be prepared raises."""

import inspect
import itertools
import random
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection
from django.db.models import Model

import orchestrata
from orchestrata.actions import backup
from orchestrata.models import Branch, Task, prepared
from orchestrata.models.prepared import UnpreparableQuery
from tests.formats.releases import FIXTURES

PACKAGE = Path(orchestrata.__file__).parent
CALLS = 200


def every_query():
    for file in PACKAGE.rglob("*.py"):
        if "import prepared" in (source := file.read_text()) or "@prepared" in source:
            parts = file.relative_to(PACKAGE.parent).with_suffix("").parts
            import_module(".".join(parts).removesuffix(".__init__"))
    return [query for query in prepared.QUERIES if query.__module__.startswith("orchestrata.")]


def name_of(query):
    return f"{query.__module__}.{query.__name__}"


def likely_values(parameter):
    """Small numbers, which serve as ids and moves, or the text in columns of the same name."""
    if parameter.annotation is int:
        return [1] * 10 * (parameter.name == "repository") + list(range(16))
    assert parameter.annotation is str, "A prepared query takes only `int` and `str`."
    stored = {
        str(value)
        for model in apps.get_app_config("orchestrata").get_models()
        if parameter.name in {field.name for field in model._meta.concrete_fields}
        for value in model._base_manager.values_list(parameter.name, flat=True)
    }
    return ["", "%_'", *sorted(stored)]


def calls_of(query):
    parameters = inspect.signature(query).parameters.values()
    calls = list(itertools.product(*map(likely_values, parameters)))
    return list(dict.fromkeys(random.Random(0).sample(calls, min(CALLS, len(calls)))))


def contents(row):
    """A row's values, with those of the related rows that came with it."""
    if not isinstance(row, Model):
        return row
    own = {name: value for name, value in vars(row).items() if name != "_state"}
    related = row._state.fields_cache.items()
    return type(row), own, {name: each and each.pk for name, each in related}


def observed(call, arguments):
    """The statements that a call sends, with their parameters, and the rows that it gives."""
    sent = []

    def note(execute, sql, parameters, *rest):
        # Django puts brackets around an expression, such as the stand-in for an argument.
        sent.append((sql.replace("(%s)", "%s"), tuple(parameters)))
        return execute(sql, parameters, *rest)

    with connection.execute_wrapper(note):
        rows = [contents(row) for row in call(*arguments)]
    return sent, rows


def require_same_as_plain(query):
    """Gives whether any call found rows. Equal SQL is a proof even when none did."""
    found = False
    for arguments in calls_of(query):
        plain = observed(query.__wrapped__, arguments)
        assert observed(query, arguments) == plain, f"{name_of(query)}{arguments}"
        found |= bool(plain[1])
    return found


def test_every_prepared_query_sends_the_same_sql_and_gives_the_same_rows(transactional_db, home):
    backup.restore(FIXTURES / "backup.zip")
    queries = every_query()
    marked = sum(file.read_text().count("\n@prepared") for file in PACKAGE.rglob("*.py"))
    assert len(queries) >= marked > 0

    empty = [name_of(query) for query in queries if not require_same_as_plain(query)]

    assert len(empty) < len(queries) / 2, f"The fixture has no rows for {empty}."


def test_the_comparison_finds_a_branch_that_cannot_be_intercepted(db):
    @prepared.prepared
    def query(number: int):
        return Branch.objects.filter(pk=number, due=isinstance(number, int))

    with pytest.raises(AssertionError, match="query"):
        require_same_as_plain(query)


_counter = itertools.count()
MISUSES = {
    "truth": lambda n: Branch.objects.filter(pk=n) if n else Branch.objects.all(),
    "equality": lambda n: Branch.objects.filter(pk=n, due=n == 1),
    "order": lambda n: Branch.objects.filter(pk=n, due=n > 1),
    "membership": lambda n: Branch.objects.filter(pk=n, due=n in {1, 2}),
    "formatting": lambda n: Task.objects.filter(pk=n, requirement=f"Task {n}"),
    "arithmetic": lambda n: Branch.objects.filter(pk=n + 1),
    "slicing": lambda n: Branch.objects.all()[:n],
    "type": lambda n: Branch.objects.filter(pk=n if isinstance(n, int) else 0),
    "no rows": lambda n: Branch.objects.filter(pk=n).none(),
    "changing": lambda n: Branch.objects.filter(pk=n, head_move=next(_counter)),
}


@pytest.mark.parametrize("misuse", MISUSES)
def test_a_builder_that_does_more_than_filter_raises(db, misuse):
    with pytest.raises(UnpreparableQuery):
        prepared.prepared(MISUSES[misuse])(1)


@pytest.mark.parametrize("value", [None, [1], 1.5, Branch(pk=1)])
def test_an_argument_that_django_would_have_to_convert_raises(db, value):
    with pytest.raises(UnpreparableQuery, match="takes no"):
        prepared.prepared(lambda pk: Branch.objects.filter(pk=pk))(value)
