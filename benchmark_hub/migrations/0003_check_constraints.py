from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('benchmark_hub', '0002_relations'),
    ]

    operations = [
        migrations.AddConstraint(
            model_name='benchmark',
            constraint=models.CheckConstraint(condition=models.Q(('status__in', ['building', 'ready', 'failed'])), name='benchmark_status_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='benchmarkresult',
            constraint=models.CheckConstraint(condition=models.Q(('mark__in', ['', 'correct', 'wrong', 'unreadable', 'failed', 'unjudged', 'skipped'])), name='benchmarkresult_mark_is_known'),
        ),
        migrations.AddConstraint(
            model_name='hubsettings',
            constraint=models.CheckConstraint(condition=models.Q(('id', 1)), name='hubsettings_has_one_row'),
        ),
        migrations.AddConstraint(
            model_name='importedscore',
            constraint=models.CheckConstraint(condition=models.Q(('score__range', (0, 100))), name='importedscore_is_a_percentage'),
        ),
    ]
