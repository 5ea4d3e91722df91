"""Migrating the database when Unseat starts."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from config.launcher.folder import say
from config.operations import backups

MIGRATION_LOCK = (9, 0)


def pending() -> list[str]:
    """The migrations still to run. Data from a newer version is refused."""
    executor = MigrationExecutor(connection)
    backups.refuse_newer(executor.loader.applied_migrations)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    return [str(migration) for migration, _ in plan]


def bring_up_to_date() -> None:
    """Migrate, after a backup of whatever is there. Machines that start together take turns."""
    if not pending():
        return
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s, %s)", MIGRATION_LOCK)
        if pending() and backups.applied_migrations():
            say(f"Updating the database. Its backup is {backups.write_dated('before-update')}.")
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    finally:
        connection.close()  # which frees the lock
