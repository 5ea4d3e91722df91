from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("models_registry", "0002_failed_first_attempts")]

    operations = [
        migrations.RenameField("throttle", "window", "lowered_concurrency"),
        migrations.RenameField("throttle", "strikes", "backoffs"),
        migrations.RenameField("throttle", "failing", "failures_in_a_row"),
        migrations.RenameField("throttle", "troubled_since", "unanswered_since"),
        migrations.RenameField("throttle", "trouble", "last_error"),
        migrations.AlterField("throttle", "lowered_concurrency", models.FloatField(null=True)),
        migrations.AlterField(
            "throttle", "failures_in_a_row", models.PositiveIntegerField(default=0)
        ),
    ]
