from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('replay_sets', '0001_take_tables_from_reviews'),
    ]

    operations = [
        migrations.AddConstraint(
            model_name='build',
            constraint=models.CheckConstraint(condition=models.Q(('stage__in', ['reading', 'scrubbing', 'classifying', 'rewriting', 'review'])), name='build_stage_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='prompt',
            constraint=models.CheckConstraint(condition=models.Q(('count__gte', 1)), name='prompt_came_at_least_once'),
        ),
        migrations.AddConstraint(
            model_name='replayset',
            constraint=models.CheckConstraint(condition=models.Q(('status__in', ['building', 'ready', 'failed'])), name='replayset_status_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='replayset',
            constraint=models.CheckConstraint(condition=models.Q(('privacy__in', ['keep', 'scrub', 'rebuild'])), name='replayset_privacy_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='replayset',
            constraint=models.CheckConstraint(condition=models.Q(('version__gte', 1)), name='replayset_version_counts_from_one'),
        ),
        migrations.AddConstraint(
            model_name='upload',
            constraint=models.CheckConstraint(condition=models.Q(('privacy__in', ['keep', 'scrub', 'rebuild'])), name='upload_privacy_is_a_choice'),
        ),
    ]
