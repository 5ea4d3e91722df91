from django.db import migrations

# Frozen policies hold every field, and are compared whole.
HAD_NO_CAP = """UPDATE reviews_evaluation SET policy = '{"vote_cap": null}' || policy"""


class Migration(migrations.Migration):
    dependencies = [("reviews", "0022_sample_in_stages")]

    operations = [migrations.RunSQL(HAD_NO_CAP, migrations.RunSQL.noop)]
