import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
import reviews.models.replay_sets
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('models_registry', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Evaluation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('policy', models.JSONField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('job', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='evaluation', to='models_registry.job')),
                ('judge', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.arm')),
            ],
        ),
        migrations.CreateModel(
            name='Order',
            fields=[
                ('evaluation', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='reviews.evaluation')),
                ('prompts', django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None)),
                ('repeats', django.contrib.postgres.fields.ArrayField(base_field=models.SmallIntegerField(), size=None)),
                ('blocks', django.contrib.postgres.fields.ArrayField(base_field=models.IntegerField(), size=None)),
            ],
        ),
        migrations.CreateModel(
            name='ReplaySet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('status', models.CharField(choices=[('building', 'Building'), ('ready', 'Ready'), ('failed', 'Failed')], default='building', max_length=10)),
                ('sha256', models.CharField(blank=True, db_index=True, max_length=64)),
                ('prompt_count', models.PositiveIntegerField(default=0)),
                ('internal', models.BooleanField(default=False, help_text="A probe or a benchmark sample, not one of the team's sets.")),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('privacy', models.CharField(choices=[('keep', 'Keep'), ('scrub', 'Scrub'), ('rebuild', 'Rebuild')], default='keep', max_length=10)),
                ('report', models.JSONField(default=dict, help_text='What was read, left out and replaced.')),
                ('error', models.TextField(blank=True, help_text='Why it failed.')),
                ('version', models.PositiveIntegerField(default=1)),
                ('origin', models.ForeignKey(help_text='Its first version.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='reviews.replayset')),
                ('sample_read_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Prompt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.TextField(help_text="Its `id` in files: the file's own, where it gave one.")),
                ('messages', models.JSONField()),
                ('tools', reviews.models.replay_sets.OrderedJSONField(null=True)),
                ('response_format', reviews.models.replay_sets.OrderedJSONField(null=True)),
                ('category', models.TextField(blank=True)),
                ('checks', models.JSONField(default=list)),
                ('reference', models.TextField(blank=True)),
                ('meta', models.JSONField(default=dict, help_text='What a probe or benchmark scores it by.')),
                ('size', models.PositiveIntegerField(default=0, help_text='Characters of text sent.')),
                ('model_labelled', models.BooleanField(default=False, help_text='A model chose its category.')),
                ('purged', models.BooleanField(default=False, help_text="Its text and its answers' were erased. Never send or show it.")),
                ('replay_set', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='prompts', to='reviews.replayset')),
            ],
        ),
        migrations.AddField(
            model_name='evaluation',
            name='replay_set',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='evaluations', to='reviews.replayset'),
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('model_version', models.TextField(blank=True, help_text='The first version reported.')),
                ('reusable', models.BooleanField(default=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('arm', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='models_registry.arm')),
                ('replay_set', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='reviews.replayset')),
            ],
        ),
        migrations.AddField(
            model_name='evaluation',
            name='incumbent_run',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='defences', to='reviews.run'),
        ),
        migrations.CreateModel(
            name='Contest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('reviewing', models.BooleanField(default=True, help_text='Whether it still needs votes.')),
                ('evaluation', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='contests', to='reviews.evaluation')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='contests', to='reviews.run')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Answer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('repeat', models.PositiveSmallIntegerField()),
                ('call', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='answer', to='models_registry.call')),
                ('prompt', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='answers', to='reviews.prompt')),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='answers', to='reviews.run')),
            ],
        ),
        migrations.CreateModel(
            name='Workload',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('policy', models.JSONField(blank=True, default=dict)),
                ('guidelines', models.TextField(blank=True, help_text='What makes an answer better, in Markdown. Reviewers and the judge read it.', max_length=20000)),
                ('monthly_volume', models.PositiveIntegerField(blank=True, help_text="Requests a month, to work out each model's bill.", null=True)),
                ('incumbent', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.arm')),
                ('replay_set', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='workloads', to='reviews.replayset')),
            ],
        ),
        migrations.AddField(
            model_name='evaluation',
            name='workload',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='evaluations', to='reviews.workload'),
        ),
        migrations.CreateModel(
            name='Pair',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveIntegerField()),
                ('block', models.PositiveIntegerField()),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('compared', 'Compared'), ('ruled', 'Ruled'), ('left_out', 'Left Out')], default='waiting', max_length=10)),
                ('lead', models.BooleanField(default=False, help_text='The first of its block not left out: the one people review.')),
                ('human_score', models.FloatField(help_text="The first vote's, or the rule's.", null=True)),
                ('skipped', models.BooleanField(default=False, help_text='Every active reviewer skipped it: a tie until someone votes.')),
                ('judged', models.BooleanField(default=False)),
                ('judge_score', models.FloatField(help_text='Null without a readable verdict.', null=True)),
                ('challenger', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='reviews.answer')),
                ('contest', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='pairs', to='reviews.contest')),
                ('incumbent', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='reviews.answer')),
                ('prompt', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='reviews.prompt')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('human_score__isnull', True), ('lead', True), ('state', 'compared')), fields=['contest', 'position'], name='pair_for_review'), models.Index(condition=models.Q(('state', 'waiting')), fields=['contest'], name='pair_waiting')],
                'constraints': [models.UniqueConstraint(fields=('contest', 'position'), name='one_pair')],
            },
        ),
        migrations.AddIndex(
            model_name='prompt',
            index=models.Index(condition=models.Q(('purged', True)), fields=['replay_set'], name='purged'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(condition=models.Q(('reusable', True)), fields=('arm', 'replay_set'), name='one_reusable_run'),
        ),
        migrations.AddConstraint(
            model_name='contest',
            constraint=models.UniqueConstraint(fields=('evaluation', 'run'), name='one_contest'),
        ),
        migrations.AddConstraint(
            model_name='answer',
            constraint=models.UniqueConstraint(fields=('run', 'prompt', 'repeat'), name='one_answer'),
        ),
    ]
