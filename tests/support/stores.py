"""Looking for a text everywhere that Unseat keeps anything."""

from django.db import connection

from replay_sets.editing import Drafts
from replay_sets.models import Build


def stores_holding(text):
    """The tables, and the sets that await approval, in which it can be read."""
    found = set()
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED")
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT FROM "{table}" row WHERE strpos(row::text, %s) > 0', [text])
            if cursor.rowcount:
                found.add(table)
    for drafts in map(Drafts, Build.objects.filter(stage=Build.Stage.REVIEW)):
        if text in str(list(drafts.items(drafts.numbers))):
            found.add("drafts")
    return found
