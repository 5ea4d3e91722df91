"""Models move between apps. Their rows stay where they are."""

import django.contrib.postgres.indexes
import django.db.models.deletion
import django.utils.timezone
import replay_sets.models.sets
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('judging', '0003_plain_verdicts'),
        ('models_registry', '0002_failed_first_attempts'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    moves = [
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
                ('source', models.CharField(blank=True, help_text='A keyed hash of the file and how it was read.', max_length=64)),
                ('error', models.TextField(blank=True, help_text='Why it failed.')),
                ('version', models.PositiveIntegerField(default=1)),
                ('origin', models.ForeignKey(help_text='Its first version.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='replay_sets.replayset')),
                ('sample_read_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Build',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('vault', models.CharField(max_length=40)),
                ('stage', models.CharField(choices=[('reading', 'Reading the file'), ('scrubbing', 'Scrubbing'), ('classifying', 'Sorting into categories'), ('rewriting', 'Rewriting'), ('review', 'Waiting for an admin to read a sample')], default='reading', max_length=12)),
                ('done', models.BigIntegerField(default=0)),
                ('total', models.BigIntegerField(default=0)),
                ('interruptions', models.PositiveSmallIntegerField(default=0, help_text='Workers that took it up and died, since it last moved on.')),
                ('expires_at', models.DateTimeField()),
                ('actor', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('job', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.job')),
                ('replay_set', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='build', to='replay_sets.replayset')),
            ],
        ),
        migrations.CreateModel(
            name='Upload',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('name', models.CharField(max_length=200)),
                ('privacy', models.CharField(choices=[('keep', 'Keep'), ('scrub', 'Scrub'), ('rebuild', 'Rebuild')], max_length=10)),
                ('suffix', models.CharField(blank=True, max_length=10)),
                ('vault', models.CharField(max_length=40)),
                ('expires_at', models.DateTimeField()),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Prompt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.TextField(help_text="Its `id` in files: the file's own, where it gave one.")),
                ('messages', models.JSONField()),
                ('tools', replay_sets.models.sets.OrderedJSONField(null=True)),
                ('response_format', replay_sets.models.sets.OrderedJSONField(null=True)),
                ('category', models.TextField(blank=True)),
                ('checks', models.JSONField(default=list)),
                ('reference', models.TextField(blank=True)),
                ('meta', models.JSONField(default=dict, help_text='What a probe or benchmark scores it by.')),
                ('size', models.PositiveIntegerField(default=0, help_text='Characters of text sent.')),
                ('count', models.PositiveIntegerField(default=1, help_text='How often it came in the traffic.')),
                ('conversation_id', models.PositiveIntegerField(default=0, help_text="Shared by the set's calls of one conversation. 0 for a lone call.")),
                ('model_labelled', models.BooleanField(default=False, help_text='A model chose its category.')),
                ('purged', models.BooleanField(default=False, help_text="Its text and its answers' were erased. Never send or show it.")),
                ('replay_set', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='prompts', to='replay_sets.replayset')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('purged', True)), fields=['replay_set'], name='purged'), django.contrib.postgres.indexes.HashIndex(fields=['key'], name='prompt_by_key'), models.Index(fields=['size'], name='prompt_by_size')],
            },
        ),
    ]
    tables = ['replayset', 'build', 'upload', 'prompt']
    renames = [
        migrations.RunSQL(
            f"ALTER TABLE reviews_{name} RENAME TO replay_sets_{name}",
            f"ALTER TABLE replay_sets_{name} RENAME TO reviews_{name}",
        )
        for name in tables
    ]
    operations = [migrations.SeparateDatabaseAndState(renames, moves)]
