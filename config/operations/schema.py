"""Migrating the database when Unseat starts."""

from importlib import import_module

from django.apps import apps
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from common import locks
from common.locks import Lock
from config.installation.errors import Problem
from config.installation.folder import say
from config.operations import backups


def pending() -> list[str]:
    """The migrations still to run. A database that they can't work on is refused."""
    executor = MigrationExecutor(connection)
    if not executor.loader.applied_migrations:
        _refuse_unfit()
    backups.refuse_newer(executor.loader.applied_migrations)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    return [str(migration) for migration, _ in plan]


def _refuse_unfit() -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT current_setting('server_encoding'),"
            " has_schema_privilege(current_schema, 'CREATE'), current_user, current_catalog"
        )
        encoding, may_create, user, name = cursor.fetchone()
    if encoding != "UTF8":
        raise Problem(
            f"The database {name} is in {encoding}, which can't hold every prompt. "
            "Make one with ENCODING 'UTF8' TEMPLATE template0."
        )
    if not may_create:
        raise Problem(
            f"{user} may not make tables in the database {name}. "
            f'Have its owner run: ALTER DATABASE "{name}" OWNER TO "{user}"'
        )


@transaction.atomic
def _create_tables() -> None:
    """Give an empty database today's tables at once, since replaying their history takes seconds.

    What a migration makes in plain SQL must be made here too. A test compares the two results.
    """
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            editor.create_model(model)
        editor.execute(import_module("accounts.migrations.0002_append_only_audit").PROTECT, None)
    executor = MigrationExecutor(connection)
    for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes()):
        executor.recorder.record_applied(migration.app_label, migration.name)


def bring_up_to_date() -> None:
    """Migrate, after a backup of whatever is there. Machines that start together take turns."""
    if not pending():
        return
    try:
        locks.hold_until_disconnected(Lock.MIGRATING)
        if not backups.applied_migrations():
            _create_tables()
        elif pending():
            say(f"Updating the database. Its backup is {backups.write_dated('before-update')}.")
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    finally:
        connection.close()  # which frees the lock
