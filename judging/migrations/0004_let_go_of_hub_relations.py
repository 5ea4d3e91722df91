"""Models move between apps. Their rows stay where they are."""

from django.db import migrations


class Migration(migrations.Migration):

    dependencies = [
        ('judging', '0003_plain_verdicts'),
    ]

    moves = [
        migrations.RemoveField(
            model_name='archivegrant',
            name='user',
        ),
        migrations.RemoveField(
            model_name='benchmark',
            name='download',
        ),
        migrations.RemoveField(
            model_name='benchmarkitem',
            name='benchmark',
        ),
        migrations.RemoveField(
            model_name='sample',
            name='benchmark',
        ),
        migrations.RemoveField(
            model_name='benchmarkresult',
            name='call',
        ),
        migrations.RemoveField(
            model_name='benchmarkresult',
            name='prompt',
        ),
        migrations.RemoveField(
            model_name='benchmarkresult',
            name='run',
        ),
        migrations.RemoveField(
            model_name='benchmarkstep',
            name='result',
        ),
        migrations.RemoveField(
            model_name='benchmarkrun',
            name='arm',
        ),
        migrations.RemoveField(
            model_name='benchmarkrun',
            name='job',
        ),
        migrations.RemoveField(
            model_name='benchmarkrun',
            name='judge',
        ),
        migrations.RemoveField(
            model_name='benchmarkrun',
            name='run',
        ),
        migrations.RemoveField(
            model_name='benchmarkrun',
            name='sample',
        ),
        migrations.RemoveField(
            model_name='benchmarkstep',
            name='call',
        ),
        migrations.DeleteModel(
            name='HubSettings',
        ),
        migrations.RemoveField(
            model_name='importedscore',
            name='arm',
        ),
        migrations.RemoveField(
            model_name='sample',
            name='replay_set',
        ),
    ]
    operations = [migrations.SeparateDatabaseAndState(state_operations=moves)]
