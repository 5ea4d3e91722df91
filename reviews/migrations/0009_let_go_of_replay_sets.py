"""Models move between apps. Their rows stay where they are."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('judging', '0005_let_go_of_hub_tables'),
        ('replay_sets', '0001_take_tables_from_reviews'),
        ('reviews', '0008_draws_and_continued_contests'),
    ]

    moves = [
        migrations.RemoveField(
            model_name='prompt',
            name='replay_set',
        ),
        migrations.AlterField(
            model_name='pair',
            name='prompt',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='replay_sets.prompt'),
        ),
        migrations.AlterField(
            model_name='answer',
            name='prompt',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='answers', to='replay_sets.prompt'),
        ),
        migrations.RemoveField(
            model_name='replayset',
            name='origin',
        ),
        migrations.RemoveField(
            model_name='replayset',
            name='sample_read_by',
        ),
        migrations.AlterField(
            model_name='evaluation',
            name='replay_set',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='evaluations', to='replay_sets.replayset'),
        ),
        migrations.AlterField(
            model_name='workload',
            name='replay_set',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='workloads', to='replay_sets.replayset'),
        ),
        migrations.AlterField(
            model_name='run',
            name='replay_set',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='replay_sets.replayset'),
        ),
        migrations.RemoveField(
            model_name='upload',
            name='owner',
        ),
        migrations.AlterField(
            model_name='evaluation',
            name='added_sets',
            field=models.ManyToManyField(related_name='extended_evaluations', to='replay_sets.replayset'),
        ),
        migrations.DeleteModel(
            name='Build',
        ),
        migrations.DeleteModel(
            name='Prompt',
        ),
        migrations.DeleteModel(
            name='ReplaySet',
        ),
        migrations.DeleteModel(
            name='Upload',
        ),
    ]
    operations = [migrations.SeparateDatabaseAndState(state_operations=moves)]
