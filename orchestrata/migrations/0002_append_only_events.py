from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from orchestrata.models import append_only


def install(_: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in append_only.install(editor.connection):
        editor.execute(statement)


def remove(_: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in append_only.remove(editor.connection):
        editor.execute(statement)


class Migration(migrations.Migration):
    """SQLite drops triggers when it rebuilds a table, so repeat this after altering Event."""

    dependencies = [("orchestrata", "0001_initial")]
    operations = [migrations.RunPython(install, remove)]
