"""Getting past the append-only triggers, to empty the database or to tamper with it."""

from django.db import connection

_ON_SQLITE = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger'"
_ON_POSTGRESQL = """
    SELECT tgname || ' ON ' || tgrelid::regclass, pg_get_triggerdef(oid) FROM pg_trigger
    WHERE NOT tgisinternal AND tgenabled = 'O'
"""


def lifted_for(statements):
    """The statements, between others that drop the triggers and then put the same ones back.

    The triggers are read from the database, so one that a migration has lost stays lost.
    """
    with connection.cursor() as cursor:
        cursor.execute(_ON_SQLITE if connection.vendor == "sqlite" else _ON_POSTGRESQL)
        found = cursor.fetchall()
    drops = [f"DROP TRIGGER {name}" for name, _ in found]
    return [*drops, *statements, *(definition for _, definition in found)]
