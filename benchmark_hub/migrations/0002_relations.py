"""Models move between apps. Their rows stay where they are."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('benchmark_hub', '0001_take_tables_from_judging'),
        ('models_registry', '0002_failed_first_attempts'),
        ('replay_sets', '0001_take_tables_from_reviews'),
        ('reviews', '0009_let_go_of_replay_sets'),
    ]

    moves = [
        migrations.AddField(
            model_name='benchmarkresult',
            name='prompt',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='replay_sets.prompt'),
        ),
        migrations.AddField(
            model_name='benchmarkrun',
            name='arm',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='benchmark_runs', to='models_registry.arm'),
        ),
        migrations.AddField(
            model_name='benchmarkrun',
            name='job',
            field=models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='benchmark_run', to='models_registry.job'),
        ),
        migrations.AddField(
            model_name='benchmarkrun',
            name='judge',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.arm'),
        ),
        migrations.AddField(
            model_name='benchmarkrun',
            name='run',
            field=models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='reviews.run'),
        ),
        migrations.AddField(
            model_name='benchmarkresult',
            name='run',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='results', to='benchmark_hub.benchmarkrun'),
        ),
        migrations.AddField(
            model_name='benchmarkstep',
            name='call',
            field=models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.call'),
        ),
        migrations.AddField(
            model_name='benchmarkstep',
            name='result',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='steps', to='benchmark_hub.benchmarkresult'),
        ),
        migrations.AddField(
            model_name='importedscore',
            name='arm',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='imported_scores', to='models_registry.arm'),
        ),
        migrations.AddField(
            model_name='sample',
            name='benchmark',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='samples', to='benchmark_hub.benchmark'),
        ),
        migrations.AddField(
            model_name='sample',
            name='replay_set',
            field=models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='replay_sets.replayset'),
        ),
        migrations.AddField(
            model_name='benchmarkrun',
            name='sample',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='benchmark_hub.sample'),
        ),
        migrations.AddConstraint(
            model_name='benchmarkresult',
            constraint=models.UniqueConstraint(fields=('run', 'prompt'), name='one_result'),
        ),
        migrations.AddConstraint(
            model_name='sample',
            constraint=models.UniqueConstraint(fields=('benchmark', 'quarter', 'size'), name='one_sample'),
        ),
    ]
    operations = [migrations.SeparateDatabaseAndState(state_operations=moves)]
