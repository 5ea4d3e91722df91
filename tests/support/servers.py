"""Real servers for the tests.

Each test process starts its own PostgreSQL and Redis when a test first needs them, unless
DATABASE_URL and REDIS_URL name others. There it keeps to a `test_` database and to keys with its
own prefix.
"""

import pytest
from django.conf import settings
from django.core.cache import cache
from django.db import connection

from config.celery import app
from config.installation.folder import Folder
from config.installation.servers import Servers, embedded
from tests.support.installation import Installation, database


@pytest.fixture(scope="session")
def servers():
    folder = Folder(settings.DATA_DIR)
    app.conf.broker_transport_options |= {"global_keyprefix": f"{cache.key_prefix}:"}
    with Servers(folder).in_use():
        if "postgres" in embedded():
            _skip_disk_waits(folder)
        yield
        cache.clear()


def _skip_disk_waits(folder):
    with database(folder) as server:
        server.execute("ALTER SYSTEM SET fsync = off")
        server.execute("SELECT pg_reload_conf()")


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings, servers):
    """pytest-django asks for this just before it makes the test database."""


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Autovacuum can't see a test's uncommitted rows, and would tell the planner there are none."""
    with django_db_blocker.unblock(), connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'ALTER TABLE "{table}" SET (autovacuum_enabled = false)')


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    """A running `unseat up`, shared by the tests. Leave it running."""
    with Installation(tmp_path_factory.mktemp("installation")) as shared:
        yield shared.up()


@pytest.fixture
def new_installation(tmp_path_factory):
    """A factory of installations that have not been started, for tests that stop or break one."""
    made = []

    def make(**environment):
        made.append(Installation(tmp_path_factory.mktemp("installation"), **environment))
        return made[-1]

    yield make
    for each in made:
        each.close()
