"""Getting the server's home ready for a command that works on it directly."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from orchestrata.cli.output import CommandError


@contextmanager
def opened_home(*, migrate: bool = True) -> Iterator[None]:
    """Sets Django up, migrates if need be, and turns expected failures into one-line errors."""
    import django
    from dj_database_url import ParseError, UnknownSchemeError
    from django.core.exceptions import ImproperlyConfigured
    from django.db import DatabaseError

    from orchestrata.git.process import GitError, require_recent_git
    from orchestrata.rules.errors import Invalid, NotFound, Refused

    os.umask(0o077)
    os.environ["DJANGO_SETTINGS_MODULE"] = "orchestrata.settings"
    try:
        require_recent_git()
        django.setup()
        if migrate:
            _migrate()
        yield
    except Invalid as error:
        raise CommandError(error.message) from error
    except (NotFound, Refused, GitError) as error:
        raise CommandError(str(error)) from error
    except (ParseError, UnknownSchemeError, ImproperlyConfigured) as error:
        example = "postgres://user:password@host/name"
        raise CommandError(f"DATABASE_URL is not usable. Write it like {example}.") from error
    except DatabaseError as error:
        cause = str(error).strip().partition("\n")[0]
        raise CommandError(f"The database failed ({cause}). Check DATABASE_URL.") from error
    except OSError as error:
        raise CommandError(f"{error}. Check ORCHESTRATA_HOME and its permissions.") from error


def link_url(secret: str | None) -> str | None:
    from django.conf import settings

    return f"{settings.HOME.url()}/sign-in/{secret}" if secret else None


def _migrate() -> None:
    from django.conf import settings
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    with settings.HOME.lock("migrate"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
