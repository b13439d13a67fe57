"""Queries that are compiled once.

Django takes about ten times as long to build a small query as the database takes to run it, and a
promotion makes dozens. So those on the busiest paths are written as usual, but built only once.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import cache, wraps
from itertools import islice
from typing import Any, NoReturn, TypeVar, TypeVarTuple

from django.core.exceptions import EmptyResultSet
from django.db import connections
from django.db.models import Expression, Field, QuerySet

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

_PARAMETERS_AT_ONCE = 5000

# Every prepared query that has been imported. The tests compare each with its plain form.
QUERIES: list[Callable[..., list[Any]]] = []


def in_batches(values: Iterable[Result]) -> Iterator[list[Result]]:
    """Splits values into lists for an `__in` filter, as databases limit a query's parameters."""
    remaining = iter(values)
    while batch := list(islice(remaining, _PARAMETERS_AT_ONCE)):
        yield batch


class UnpreparableQuery(Exception):
    """A fault in the calling code: one SQL statement cannot stand for every call of the builder."""


class _Parameter(Expression):
    """Marks the place of one argument among the parameters of the compiled SQL."""

    def __init__(self, position: int) -> None:
        super().__init__(output_field=Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class _Argument:
    """What a builder receives in place of a value. A filter accepts it, and any other use raises.

    It is not itself an expression, because Django compares and hashes expressions.
    """

    def __init__(self, position: int) -> None:
        self._position = position

    def resolve_expression(self, *_: Any, **__: Any) -> _Parameter:
        return _Parameter(self._position)

    def _refuse(self, *_: Any) -> NoReturn:
        raise UnpreparableQuery(
            f"A prepared query may only pass argument {self._position + 1} to a filter. Its "
            "builder runs once, without the value, so decide in the caller or drop `@prepared`."
        )

    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _refuse
    __str__ = __repr__ = __format__ = __index__ = __len__ = __iter__ = __contains__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __getitem__ = _refuse


def prepared(
    build: Callable[[*Arguments], QuerySet[Any, Result]],
) -> Callable[[*Arguments], list[Result]]:
    """Compiles the query that `build` returns on the first call, and reuses the SQL after that.

    `build` must pass every argument to a filter and do nothing else with it, and must not read
    the clock or anything else that changes. The arguments must be integers or text.
    """

    @cache
    def compiled(count: int) -> tuple[Any, Any, str, tuple[Any, ...]]:
        rows, compiler, sql, parameters = _compile(build, count)
        if (sql, parameters) != _compile(build, count)[2:]:
            raise UnpreparableQuery(f"`{build.__name__}` builds another query each time.")
        converters = compiler.get_converters(
            [each[0] for each in compiler.select[: compiler.col_count]]
        )
        compiler.get_converters = lambda _: converters
        return rows, compiler, sql, parameters

    @wraps(build)
    def run(*arguments: *Arguments) -> list[Result]:
        given: tuple[Any, ...] = arguments
        for value in given:
            # Django converts other values, such as None to `IS NULL`, while it builds the query.
            if not isinstance(value, int | str):
                raise UnpreparableQuery(f"`{build.__name__}` takes no {type(value).__name__}.")
        rows, compiler, sql, parameters = compiled(len(given))
        values = tuple(given[p.position] if isinstance(p, _Parameter) else p for p in parameters)
        ours = copy(compiler)
        ours.connection, ours.as_sql = connections[rows.db], lambda: (sql, values)
        fresh = rows.all()
        fresh.query.get_compiler = lambda *_, **__: ours
        return list(fresh)

    QUERIES.append(run)
    return run


def prepared_exists(build: Callable[[*Arguments], QuerySet[Any]]) -> Callable[[*Arguments], bool]:
    """Works as `prepared` does, but only says whether the query has any row."""

    @wraps(build)
    def first_id(*arguments: *Arguments) -> QuerySet[Any, int]:
        return build(*arguments).order_by().values_list("pk", flat=True)[:1]

    find = prepared(first_id)
    return lambda *arguments: bool(find(*arguments))


def _compile(
    build: Callable[..., QuerySet[Any, Any]], count: int
) -> tuple[Any, Any, str, tuple[Any, ...]]:
    rows = build(*map(_Argument, range(count)))
    compiler: Any = rows.query.get_compiler(rows.db)
    try:
        sql, parameters = compiler.as_sql()
    except EmptyResultSet:
        raise UnpreparableQuery(f"`{build.__name__}` can never find a row.") from None
    # `is None` and `isinstance` cannot be intercepted, but usually leave an argument unused.
    used = {each.position for each in parameters if isinstance(each, _Parameter)}
    if unused := set(range(count)) - used:
        raise UnpreparableQuery(
            f"`{build.__name__}` does not filter by argument {min(unused) + 1}."
        )
    return rows, compiler, sql, tuple(parameters)
