import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("judging", "0001_initial"), ("reviews", "0002_evaluation_graded")]

    operations = [
        migrations.AddField(
            model_name="verdict",
            name="check_at",
            field=models.PositiveIntegerField(
                default=0, help_text="No vote can decide it until this many blocks are scored."
            ),
        ),
        migrations.CreateModel(
            name="NewScore",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("contest", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="new_scores", to="reviews.contest")),
            ],
        ),
        migrations.RunSQL(
            "INSERT INTO judging_newscore (contest_id) SELECT contest_id FROM judging_verdict WHERE behind",
            migrations.RunSQL.noop,
        ),
        migrations.RemoveField(model_name="verdict", name="behind"),
    ]
