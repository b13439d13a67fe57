"""Queries that are compiled once.

Django takes about ten times as long to build a small query as the database takes to run it, and a
promotion makes dozens. So those on the busiest paths are written as usual, but built only once.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import cache, wraps
from itertools import islice
from typing import Any, TypeVar, TypeVarTuple

from django.db import connections
from django.db.models import Expression, Field, QuerySet

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

_PARAMETERS_AT_ONCE = 5000


def in_batches(values: Iterable[Result]) -> Iterator[list[Result]]:
    """For an `__in` filter, since databases limit the parameters of one query."""
    remaining = iter(values)
    while batch := list(islice(remaining, _PARAMETERS_AT_ONCE)):
        yield batch


class _Argument(Expression):
    def __init__(self, position: int) -> None:
        super().__init__(output_field=Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


def prepared(
    build: Callable[[*Arguments], QuerySet[Any, Result]],
) -> Callable[[*Arguments], list[Result]]:
    """`build` may only put its arguments into filters, and they must be integers or text."""

    @cache
    def compiled(count: int) -> tuple[Any, Any, str, tuple[Any, ...]]:
        placeholders: Any = map(_Argument, range(count))
        rows = build(*placeholders)
        compiler: Any = rows.query.get_compiler(rows.db)
        sql, parameters = compiler.as_sql()
        converters = compiler.get_converters(
            [each[0] for each in compiler.select[: compiler.col_count]]
        )
        compiler.get_converters = lambda _: converters
        return rows, compiler, sql, tuple(parameters)

    @wraps(build)
    def run(*arguments: *Arguments) -> list[Result]:
        rows, compiler, sql, parameters = compiled(len(arguments))
        given: tuple[Any, ...] = arguments
        values = tuple(given[p.position] if isinstance(p, _Argument) else p for p in parameters)
        ours = copy(compiler)
        ours.connection, ours.as_sql = connections[rows.db], lambda: (sql, values)
        fresh = rows.all()
        fresh.query.get_compiler = lambda *_, **__: ours
        return list(fresh)

    return run
