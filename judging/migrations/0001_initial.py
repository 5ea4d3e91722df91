import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('models_registry', '0001_initial'),
        ('reviews', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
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
            name='Notice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=40)),
                ('text', models.TextField()),
                ('url', models.CharField(max_length=200)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('dismissed', models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name='Webhook',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('sealed_url', models.TextField()),
                ('host', models.TextField(help_text='The part of the address that may be shown.')),
                ('sealed_secret', models.TextField()),
                ('events', django.contrib.postgres.fields.ArrayField(base_field=models.CharField(choices=[('pairs.waiting', 'Pairs are waiting for reviewers'), ('verdict.reached', 'A verdict was reached'), ('verdict.stale', 'A verdict went stale'), ('evaluation.paused', 'An evaluation was paused'), ('default.changed', "A workload's default changed"), ('notice.posted', 'Other notices for admins')], max_length=30), size=None)),
                ('slack', models.BooleanField(default=False)),
                ('active', models.BooleanField(default=True)),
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
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='items', to='judging.benchmark')),
            ],
        ),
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
                ('arm', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='benchmark_runs', to='models_registry.arm')),
                ('job', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='benchmark_run', to='models_registry.job')),
                ('judge', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.arm')),
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='reviews.run')),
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
                ('prompt', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='reviews.prompt')),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='results', to='judging.benchmarkrun')),
            ],
        ),
        migrations.CreateModel(
            name='BenchmarkStep',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('messages', models.JSONField(help_text='All that a judge is sent, or what a turn adds.')),
                ('call', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.call')),
                ('result', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='steps', to='judging.benchmarkresult')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Briefing',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version', models.PositiveIntegerField()),
                ('instructions', models.TextField()),
                ('criteria', models.TextField(blank=True, help_text="The workload's guidelines, as they were.")),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('evaluations', models.ManyToManyField(related_name='briefings', to='reviews.evaluation')),
                ('workload', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='briefings', to='reviews.workload')),
            ],
        ),
        migrations.CreateModel(
            name='Finding',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('faulty', models.BooleanField(help_text='Null after a budget or error outcome.', null=True)),
                ('fault', models.TextField(blank=True)),
                ('answer', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='finding', to='reviews.answer')),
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
                ('arm', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='imported_scores', to='models_registry.arm')),
            ],
        ),
        migrations.CreateModel(
            name='Judgment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('challenger_first', models.BooleanField()),
                ('attempt', models.PositiveSmallIntegerField(default=1)),
                ('latest', models.BooleanField(default=True, help_text='False once it has been asked again.')),
                ('state', models.CharField(choices=[('asked', 'Asked'), ('read', 'Read'), ('unreadable', 'Unreadable'), ('failed', 'Failed')], default='asked', max_length=10)),
                ('winner', models.CharField(blank=True, help_text='A, B or tie, as it was shown.', max_length=3)),
                ('call', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='judgment', to='models_registry.call')),
                ('evaluation', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='judgments', to='reviews.evaluation')),
                ('pair', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='judgments', to='reviews.pair')),
            ],
        ),
        migrations.CreateModel(
            name='LatencySample',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('burst', models.PositiveIntegerField(help_text='Counted in intervals since the start.')),
                ('place', models.PositiveSmallIntegerField()),
                ('call', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='latency_sample', to='models_registry.call')),
                ('evaluation', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='latency_samples', to='reviews.evaluation')),
                ('prompt', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='reviews.prompt')),
            ],
        ),
        migrations.CreateModel(
            name='ProbeRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('lengths', django.contrib.postgres.fields.ArrayField(base_field=models.PositiveIntegerField(), help_text='Of recall, in tokens.', size=None)),
                ('quick', models.BooleanField(default=False, help_text='A tenth of the prompts.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(null=True)),
                ('answers', models.ManyToManyField(related_name='probe_runs', to='reviews.answer')),
                ('arm', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='probe_runs', to='models_registry.arm')),
                ('evaluation', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='probe_runs', to='reviews.evaluation')),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='probe_runs', to='models_registry.job')),
                ('runs', models.ManyToManyField(related_name='probe_runs', to='reviews.run')),
            ],
        ),
        migrations.CreateModel(
            name='ProbeSet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('probe', models.CharField(max_length=20)),
                ('length', models.PositiveIntegerField()),
                ('seed', models.PositiveIntegerField()),
                ('replay_set', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='probe_set', to='reviews.replayset')),
            ],
        ),
        migrations.CreateModel(
            name='Sample',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('quarter', models.CharField(max_length=7)),
                ('size', models.PositiveIntegerField()),
                ('sha256', models.CharField(max_length=64)),
                ('benchmark', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='samples', to='judging.benchmark')),
                ('replay_set', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='reviews.replayset')),
            ],
        ),
        migrations.AddField(
            model_name='benchmarkrun',
            name='sample',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='judging.sample'),
        ),
        migrations.CreateModel(
            name='Verdict',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('decision', models.CharField(choices=[('pending', 'Pending'), ('promote', 'Promote'), ('keep', 'Keep'), ('inconclusive', 'Inconclusive'), ('stale', 'Stale')], default='pending', max_length=12)),
                ('decided_at', models.DateTimeField(help_text='When it first left `pending`.', null=True)),
                ('expires_at', models.DateTimeField(null=True)),
                ('held', models.BooleanField(default=False, help_text='Back in by price; an admin must resume.')),
                ('stale_reason', models.TextField(blank=True)),
                ('headline', models.TextField(blank=True, help_text='The decision in one sentence.')),
                ('notes', models.JSONField(default=list, help_text='What else a reader must know.')),
                ('preference', models.CharField(choices=[('open', 'Open'), ('win', 'Win'), ('no_worse', 'No Worse'), ('no_clear_win', 'No Clear Win'), ('exhausted', 'Exhausted')], default='open', max_length=12)),
                ('estimate', models.FloatField(default=0.5)),
                ('lower', models.FloatField(default=0)),
                ('upper', models.FloatField(default=1)),
                ('observations', models.PositiveIntegerField(default=0, help_text='Those that the rule read.')),
                ('last_position', models.IntegerField(default=-1, help_text='How far into the order they go.')),
                ('reached', models.PositiveIntegerField(default=0, help_text='Positions scored with no gap.')),
                ('behind', models.BooleanField(default=False, help_text='A vote has come in since.')),
                ('human_votes', models.PositiveIntegerField(default=0)),
                ('simulated_votes', models.PositiveIntegerField(default=0)),
                ('gates', models.JSONField(default=list)),
                ('waivers', models.JSONField(default=dict, help_text='By gate: who waived it, and why.')),
                ('cost_route_open', models.BooleanField(default=False)),
                ('challenger', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='challenges', to='models_registry.arm')),
                ('contest', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='verdict', to='reviews.contest')),
                ('evaluation', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='verdicts', to='reviews.evaluation')),
                ('incumbent', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='defences', to='models_registry.arm')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='DefaultChange',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cause', models.CharField(choices=[('quality', 'Quality'), ('price', 'Price'), ('rollback', 'Rollback')], max_length=10)),
                ('evidence', models.JSONField(default=dict, help_text='The verdict as it stood then.')),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('actor', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('incumbent', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.arm')),
                ('previous', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.arm')),
                ('undoes', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='undone_by', to='judging.defaultchange')),
                ('workload', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='default_changes', to='reviews.workload')),
                ('verdict', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='promotions', to='judging.verdict')),
            ],
        ),
        migrations.CreateModel(
            name='Delivery',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('message_id', models.UUIDField(default=uuid.uuid4, help_text='The `webhook-id` header.')),
                ('event', models.CharField(max_length=30)),
                ('subject_id', models.BigIntegerField(help_text='Set where repeats are held back.', null=True)),
                ('body', models.TextField()),
                ('status', models.CharField(choices=[('pending', 'Pending'), ('delivered', 'Delivered'), ('failed', 'Failed')], default='pending', max_length=10)),
                ('attempts', models.JSONField(default=list)),
                ('created_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('due_at', models.DateTimeField(default=django.utils.timezone.now, help_text='The next attempt.', null=True)),
                ('webhook', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='deliveries', to='judging.webhook')),
            ],
        ),
        migrations.AddConstraint(
            model_name='benchmarkresult',
            constraint=models.UniqueConstraint(fields=('run', 'prompt'), name='one_result'),
        ),
        migrations.AddConstraint(
            model_name='briefing',
            constraint=models.UniqueConstraint(fields=('workload', 'version'), name='one_briefing'),
        ),
        migrations.AddIndex(
            model_name='judgment',
            index=models.Index(fields=['evaluation', 'state'], name='judgment_state'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=models.UniqueConstraint(fields=('pair', 'challenger_first', 'attempt'), name='one_judgment'),
        ),
        migrations.AddIndex(
            model_name='latencysample',
            index=models.Index(fields=['evaluation', 'burst'], name='sample_by_burst'),
        ),
        migrations.AddConstraint(
            model_name='probeset',
            constraint=models.UniqueConstraint(fields=('probe', 'length', 'seed'), name='one_probe_set'),
        ),
        migrations.AddConstraint(
            model_name='sample',
            constraint=models.UniqueConstraint(fields=('benchmark', 'quarter', 'size'), name='one_sample'),
        ),
        migrations.AddIndex(
            model_name='delivery',
            index=models.Index(fields=['webhook', '-id'], name='delivery_log'),
        ),
        migrations.AddIndex(
            model_name='delivery',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='delivery_due'),
        ),
    ]
