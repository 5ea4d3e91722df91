"""Models move between apps. Their rows stay where they are."""

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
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
            name='BenchmarkRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('attempts', models.PositiveSmallIntegerField()),
                ('search_url', models.TextField(blank=True)),
                ('parameters', models.CharField(db_index=True, help_text='A hash of all that the score should depend on.', max_length=64)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(null=True)),
                ('model_version', models.TextField(blank=True)),
                ('score', models.FloatField(null=True)),
                ('lower', models.FloatField(null=True)),
                ('upper', models.FloatField(null=True)),
                ('n', models.PositiveIntegerField(default=0)),
                ('no_score', models.TextField(blank=True, help_text='Why a finished run has no score.')),
                ('marks', models.JSONField(default=dict)),
                ('figures', models.JSONField(default=dict)),
                ('categories', models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name='BenchmarkStep',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('messages', models.JSONField(help_text='All that a judge is sent, or what a turn adds.')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='HubSettings',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('sealed_token', models.TextField(blank=True)),
                ('search_url', models.CharField(blank=True, max_length=500)),
                ('private_networks', models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name='ImportedScore',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=30)),
                ('score', models.FloatField()),
                ('n', models.PositiveIntegerField(blank=True, null=True)),
                ('model_version', models.CharField(blank=True, max_length=200)),
                ('source_url', models.CharField(max_length=1000, validators=[django.core.validators.URLValidator(['http', 'https'])])),
                ('imported_on', models.DateField()),
            ],
        ),
        migrations.CreateModel(
            name='Sample',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('quarter', models.CharField(max_length=7)),
                ('size', models.PositiveIntegerField()),
                ('sha256', models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name='ArchiveGrant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('user', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='archive_grant', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Benchmark',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=30)),
                ('status', models.CharField(choices=[('building', 'Building'), ('ready', 'Ready'), ('failed', 'Failed')], default='ready', max_length=10)),
                ('error', models.TextField(blank=True)),
                ('source', models.TextField(blank=True, help_text="The address, or the uploaded file's name.")),
                ('sha256', models.CharField(blank=True, max_length=64)),
                ('item_count', models.PositiveIntegerField(null=True)),
                ('loaded_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('download', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.job')),
            ],
        ),
        migrations.CreateModel(
            name='BenchmarkItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.TextField()),
                ('category', models.TextField(blank=True)),
                ('content', models.JSONField()),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='items', to='benchmark_hub.benchmark')),
            ],
        ),
        migrations.CreateModel(
            name='BenchmarkResult',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('mark', models.CharField(blank=True, max_length=12)),
                ('given', models.TextField(blank=True)),
                ('points', models.FloatField(default=0)),
                ('detail', models.JSONField(default=dict)),
                ('call', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.call')),
            ],
        ),
    ]
    tables = ['benchmarkrun', 'benchmarkstep', 'hubsettings', 'importedscore', 'sample', 'archivegrant', 'benchmark', 'benchmarkitem', 'benchmarkresult']
    renames = [
        migrations.RunSQL(
            f"ALTER TABLE judging_{name} RENAME TO benchmark_hub_{name}",
            f"ALTER TABLE benchmark_hub_{name} RENAME TO judging_{name}",
        )
        for name in tables
    ]
    operations = [migrations.SeparateDatabaseAndState(renames, moves)]
