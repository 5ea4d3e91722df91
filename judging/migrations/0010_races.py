from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ("judging", "0009_refresh_requests"),
        ('models_registry', '0010_queue_by_job'),
        ("reviews", "0019_races"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name='verdict',
            name='verdict_preference_is_a_choice',
        ),
        migrations.AddField(
            model_name='verdict',
            name='guess',
            field=models.FloatField(help_text='In a race: its win rate by the screening.', null=True),
        ),
        migrations.AddField(
            model_name='verdict',
            name='place',
            field=models.CharField(blank=True, choices=[('', 'Full test'), ('screening', 'Screening'), ('leading', 'Leading'), ('next', 'Next'), ('waiting', 'Waiting'), ('unlikely', 'Unlikely'), ('outrun', 'Outrun'), ('withdrawn', 'Set aside by an admin')], default='', max_length=12),
        ),
        migrations.AlterField(
            model_name='verdict',
            name='preference',
            field=models.CharField(choices=[('open', 'Open'), ('win', 'Win'), ('no_worse', 'No Worse'), ('no_clear_win', 'No Clear Win'), ('exhausted', 'Exhausted'), ('set_aside', 'Set Aside')], default='open', max_length=12),
        ),
        migrations.AddConstraint(
            model_name='verdict',
            constraint=models.CheckConstraint(condition=models.Q(('preference__in', ['open', 'win', 'no_worse', 'no_clear_win', 'exhausted', 'set_aside'])), name='verdict_preference_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='verdict',
            constraint=models.CheckConstraint(condition=models.Q(('place__in', ['', 'screening', 'leading', 'next', 'waiting', 'unlikely', 'outrun', 'withdrawn', ''])), name='verdict_place_is_a_choice'),
        ),
    ]
