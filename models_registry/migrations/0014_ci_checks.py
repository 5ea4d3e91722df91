from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("models_registry", "0013_functions"),
    ]

    operations = [
        migrations.AddField(
            model_name="arm",
            name="for_checks",
            field=models.BooleanField(
                default=False,
                editable=False,
                help_text="A check made it, and nothing else has used it.",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="check_token_id",
            field=models.BigIntegerField(
                db_index=True,
                help_text="The check token whose cap it also counts against.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="provider",
            name="check_token_id",
            field=models.BigIntegerField(
                editable=False,
                help_text="The check token that made it, for its own use.",
                null=True,
            ),
        ),
    ]
