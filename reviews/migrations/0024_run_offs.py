from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ("reviews", "0023_vote_cap"),
    ]

    operations = [
        migrations.AddField(
            model_name='evaluation',
            name='is_run_off',
            field=models.BooleanField(default=False, help_text="It sets two winners against each other, and can't promote."),
        ),
    ]
