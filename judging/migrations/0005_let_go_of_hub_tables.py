"""Models move between apps. Their rows stay where they are."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('judging', '0004_let_go_of_hub_relations'),
        ('replay_sets', '0001_take_tables_from_reviews'),
    ]

    moves = [
        migrations.AlterField(
            model_name='latencysample',
            name='prompt',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='replay_sets.prompt'),
        ),
        migrations.AlterField(
            model_name='probeset',
            name='replay_set',
            field=models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='probe_set', to='replay_sets.replayset'),
        ),
        migrations.DeleteModel(
            name='ArchiveGrant',
        ),
        migrations.DeleteModel(
            name='BenchmarkItem',
        ),
        migrations.DeleteModel(
            name='Benchmark',
        ),
        migrations.DeleteModel(
            name='BenchmarkResult',
        ),
        migrations.DeleteModel(
            name='BenchmarkRun',
        ),
        migrations.DeleteModel(
            name='BenchmarkStep',
        ),
        migrations.DeleteModel(
            name='ImportedScore',
        ),
        migrations.DeleteModel(
            name='Sample',
        ),
    ]
    operations = [migrations.SeparateDatabaseAndState(state_operations=moves)]
