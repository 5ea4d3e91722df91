from django.db import migrations, models

# Earlier evaluations gave each of their challengers its full test.
WERE_NO_RACES = """
UPDATE reviews_evaluation SET policy = policy || jsonb_build_object('race', challenger_count < 3)
"""


class Migration(migrations.Migration):

    dependencies = [
        ("reviews", "0018_shown_facts"),
    ]

    operations = [
        migrations.AddField(
            model_name='contest',
            name='alpha_share',
            field=models.FloatField(help_text='Its part of the allowed chance of a wrong win. Null: an equal one.', null=True),
        ),
        migrations.AddField(
            model_name='order',
            name='screened',
            field=models.PositiveIntegerField(default=0, help_text='In a race, the positions before this one only screen the challengers.'),
        ),
        migrations.AddField(
            model_name='pair',
            name='is_screening',
            field=models.BooleanField(default=False, help_text='The judge screens a race on it, so it is no part of the test.'),
        ),
        migrations.AddConstraint(
            model_name='contest',
            constraint=models.CheckConstraint(condition=models.Q(('alpha_share__gt', 0), ('alpha_share__lte', 1)), name='contest_share_in_range'),
        ),
        migrations.RunSQL(WERE_NO_RACES, migrations.RunSQL.noop),
    ]
