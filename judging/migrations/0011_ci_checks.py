import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("judging", "0010_races"),
        ("reviews", "0021_ci_checks"),
    ]

    operations = [
        migrations.CreateModel(
            name="Check",
            fields=[
                (
                    "evaluation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="as_check",
                        serialize=False,
                        to="reviews.evaluation",
                    ),
                ),
                ("commit", models.CharField(blank=True, max_length=100)),
                ("branch", models.CharField(blank=True, max_length=255)),
                (
                    "token_name",
                    models.CharField(
                        blank=True,
                        help_text="Of the check token that started it, if one did.",
                        max_length=100,
                    ),
                ),
                (
                    "max_drop",
                    models.FloatField(
                        help_text="The drop in win rate, from 0.5, that a pass rules out."
                    ),
                ),
            ],
        ),
    ]
