import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("models_registry", "0014_ci_checks"),
        ("reviews", "0020_dropped_judges"),
    ]

    operations = [
        migrations.AddField(
            model_name="evaluation",
            name="is_check",
            field=models.BooleanField(
                default=False,
                help_text="It asks only whether a change is worse, and can't promote.",
            ),
        ),
        migrations.AddField(
            model_name="workload",
            name="for_checks",
            field=models.BooleanField(
                default=False,
                editable=False,
                help_text="A check made it, to hold a file's prompts.",
            ),
        ),
        migrations.AddField(
            model_name="workload",
            name="judge",
            field=models.ForeignKey(
                blank=True,
                help_text="It decides the checks from CI. By default, that of the latest evaluation.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="models_registry.arm",
            ),
        ),
    ]
