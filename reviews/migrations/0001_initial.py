import django.contrib.postgres.fields
import django.db.models.deletion
import django.utils.timezone
import replay_sets.models.sets
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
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
                ('challenger_count', models.PositiveSmallIntegerField(default=1, help_text='They share the error budget.')),
                ('prompt_count', models.PositiveIntegerField(default=0, help_text='The length of its order.')),
                ('answers_total', models.PositiveIntegerField(default=0, help_text='Asked for so far.')),
                ('answers_done', models.PositiveIntegerField(default=0)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('job', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='evaluation', to='models_registry.job')),
                ('judge', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.arm')),
            ],
        ),
        migrations.CreateModel(
            name='Exclusion',
            fields=[
                ('reviewer', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to=settings.AUTH_USER_MODEL)),
                ('reason', models.TextField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='MaskedTerm',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.CharField(max_length=100, unique=True)),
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
                ('model_labelled', models.BooleanField(default=False, help_text='A model chose its category.')),
                ('purged', models.BooleanField(default=False, help_text="Its text and its answers' were erased. Never send or show it.")),
            ],
        ),
        migrations.CreateModel(
            name='Answer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('repeat', models.PositiveSmallIntegerField()),
                ('call', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='answer', to='models_registry.call')),
                ('prompt', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='answers', to='reviews.prompt')),
            ],
        ),
        migrations.CreateModel(
            name='Order',
            fields=[
                ('evaluation', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='reviews.evaluation')),
                ('prompts', django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None)),
                ('repeats', django.contrib.postgres.fields.ArrayField(base_field=models.SmallIntegerField(), size=None)),
                ('blocks', django.contrib.postgres.fields.ArrayField(base_field=models.IntegerField(), size=None)),
                ('sample', models.PositiveIntegerField(help_text='The first positions, which feed the gates.')),
                ('repeated', models.PositiveIntegerField(help_text='The first positions, with every repeat.')),
            ],
        ),
        migrations.CreateModel(
            name='Contest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('reviewing', models.BooleanField(default=True, help_text='Whether it still needs votes.')),
                ('asked', models.PositiveIntegerField(default=0, help_text='Positions that have a pair.')),
                ('evaluation', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='contests', to='reviews.evaluation')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Pair',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveIntegerField()),
                ('block', models.PositiveIntegerField()),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('compared', 'Compared'), ('ruled', 'Ruled'), ('left_out', 'Left Out')], default='waiting', max_length=10)),
                ('challenger_length', models.PositiveIntegerField(default=0, help_text='Characters, if compared.')),
                ('incumbent_length', models.PositiveIntegerField(default=0)),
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
        ),
        migrations.CreateModel(
            name='GoldPair',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('score', models.FloatField(help_text="The challenger's: 1, 0.5 or 0.")),
                ('marked_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('pair', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='gold', to='reviews.pair')),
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
                ('source', models.CharField(blank=True, help_text='A keyed hash of the file and how it was read.', max_length=64)),
                ('error', models.TextField(blank=True, help_text='Why it failed.')),
                ('version', models.PositiveIntegerField(default=1)),
                ('origin', models.ForeignKey(help_text='Its first version.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='reviews.replayset')),
                ('sample_read_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.AddField(
            model_name='prompt',
            name='replay_set',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='prompts', to='reviews.replayset'),
        ),
        migrations.AddField(
            model_name='evaluation',
            name='added_sets',
            field=models.ManyToManyField(related_name='extended_evaluations', to='reviews.replayset'),
        ),
        migrations.AddField(
            model_name='evaluation',
            name='replay_set',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='evaluations', to='reviews.replayset'),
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
                ('replay_set', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='build', to='reviews.replayset')),
            ],
        ),
        migrations.CreateModel(
            name='Rules',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('checks', models.JSONField(default=list)),
                ('criteria', models.JSONField(default=list, help_text='The rubric: each has text and points.')),
                ('pass_mark', models.FloatField(null=True)),
                ('endpoint_url', models.CharField(blank=True, max_length=500)),
                ('endpoint_token', models.TextField(blank=True, help_text='Sealed.')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('judge', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.arm')),
            ],
        ),
        migrations.CreateModel(
            name='Grade',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('refusal', models.BooleanField(default=False, help_text='It declines in words.')),
                ('faults', models.TextField(blank=True, help_text='The checks that it fails, one a line.')),
                ('accepted', models.BooleanField(help_text='Null while it awaits its score.', null=True)),
                ('awaiting', models.BooleanField(default=False, help_text='It has no score yet, and could.')),
                ('score', models.FloatField(help_text="The rubric's points, or the endpoint's score.", null=True)),
                ('remark', models.TextField(blank=True, help_text="The scorer's reason, or why there is no score.")),
                ('failed_tries', models.PositiveIntegerField(default=0)),
                ('not_before', models.DateTimeField(help_text='When the endpoint is next asked.', null=True)),
                ('answer', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='grades', to='reviews.answer')),
                ('call', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='grades', to='models_registry.call')),
                ('rules', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='grades', to='reviews.rules')),
            ],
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
        migrations.AddField(
            model_name='contest',
            name='run',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='contests', to='reviews.run'),
        ),
        migrations.AddField(
            model_name='answer',
            name='run',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='answers', to='reviews.run'),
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
            name='Vote',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('first', 'First vote'), ('second', 'Second review'), ('check', 'Attention check')], default='first', max_length=10)),
                ('status', models.CharField(choices=[('standing', 'Standing'), ('withdrawn', 'Withdrawn'), ('excluded', 'Excluded')], default='standing', max_length=10)),
                ('choice', models.CharField(choices=[('left', 'Left'), ('right', 'Right'), ('tie', 'Tie'), ('both_bad', 'Both bad')], max_length=10)),
                ('score', models.FloatField(help_text="The challenger's: 1, 0.5 or 0.")),
                ('tags', django.contrib.postgres.fields.ArrayField(base_field=models.CharField(choices=[('wrong', 'Wrong'), ('too_long', 'Too long'), ('ignores_format', 'Ignores the format'), ('made_up_source', 'Made-up source')], max_length=20), blank=True, default=list, size=None)),
                ('note', models.TextField(blank=True)),
                ('seconds', models.FloatField(help_text='From handing out the pair to the vote.', null=True)),
                ('masked', models.BooleanField(default=False, help_text='A name was masked in the pair.')),
                ('awaits_second', models.BooleanField(default=False)),
                ('passed', models.BooleanField(help_text='For an attention check.', null=True)),
                ('guessed_right', models.BooleanField(help_text="Which answer was the challenger's.", null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('pair', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='votes', to='reviews.pair')),
                ('reviewer', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='votes', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Assignment',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('kind', models.CharField(choices=[('first', 'First vote'), ('second', 'Second review'), ('check', 'Attention check')], default='first', max_length=10)),
                ('state', models.CharField(choices=[('ahead', 'Ahead'), ('held', 'Held'), ('voted', 'Voted'), ('skipped', 'Skipped'), ('released', 'Released')], default='held', max_length=10)),
                ('challenger_left', models.BooleanField()),
                ('expected_score', models.FloatField(help_text='What passes an attention check.', null=True)),
                ('asks_guess', models.BooleanField(default=False)),
                ('masked', models.BooleanField(default=False)),
                ('started_at', models.DateTimeField()),
                ('expires_at', models.DateTimeField(help_text='Or when it ended, once voted on or skipped.')),
                ('decoy', models.ForeignKey(help_text="An answer to another prompt, shown in place of the challenger's.", null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='reviews.answer')),
                ('reviewer', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('contest', models.ForeignKey(db_index=False, help_text='The one it was handed out for. A gold pair may come from another.', on_delete=django.db.models.deletion.CASCADE, related_name='+', to='reviews.contest')),
                ('pair', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='assignments', to='reviews.pair')),
                ('vote', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='assignment', to='reviews.vote')),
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
            model_name='rules',
            name='workload',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='acceptance_rules', to='reviews.workload'),
        ),
        migrations.AddField(
            model_name='evaluation',
            name='workload',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='evaluations', to='reviews.workload'),
        ),
        migrations.CreateModel(
            name='FrozenRules',
            fields=[
                ('evaluation', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='frozen_rules', serialize=False, to='reviews.evaluation')),
                ('rules', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='reviews.rules')),
            ],
        ),
        migrations.CreateModel(
            name='Flag',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('reason', models.CharField(choices=[('broken', 'Broken'), ('reveals_model', 'Gives away the model'), ('private_data', 'Holds private data')], max_length=20)),
                ('note', models.TextField(blank=True)),
                ('resolved', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('reviewer', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('pair', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='flags', to='reviews.pair')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('pair', 'reviewer', 'reason'), name='one_flag')],
            },
        ),
        migrations.AddIndex(
            model_name='pair',
            index=models.Index(condition=models.Q(('human_score__isnull', True), ('lead', True), ('state', 'compared')), fields=['contest', 'position'], name='pair_for_review'),
        ),
        migrations.AddIndex(
            model_name='pair',
            index=models.Index(condition=models.Q(('state', 'waiting')), fields=['contest'], name='pair_waiting'),
        ),
        migrations.AddConstraint(
            model_name='pair',
            constraint=models.UniqueConstraint(fields=('contest', 'position'), name='one_pair'),
        ),
        migrations.AddIndex(
            model_name='prompt',
            index=models.Index(condition=models.Q(('purged', True)), fields=['replay_set'], name='purged'),
        ),
        migrations.AddIndex(
            model_name='grade',
            index=models.Index(condition=models.Q(('awaiting', True)), fields=['rules', 'answer'], name='grade_awaiting'),
        ),
        migrations.AddConstraint(
            model_name='grade',
            constraint=models.UniqueConstraint(fields=('rules', 'answer'), name='one_grade'),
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
        migrations.AddIndex(
            model_name='vote',
            index=models.Index(fields=['reviewer', '-id'], name='vote_by_reviewer'),
        ),
        migrations.AddIndex(
            model_name='vote',
            index=models.Index(condition=models.Q(('awaits_second', True)), fields=['pair'], name='vote_awaits_second'),
        ),
        migrations.AddIndex(
            model_name='vote',
            index=models.Index(condition=models.Q(('kind', 'second')), fields=['pair'], name='vote_second_review'),
        ),
        migrations.AddConstraint(
            model_name='vote',
            constraint=models.UniqueConstraint(condition=models.Q(('kind', 'first'), ('status', 'standing')), fields=('pair',), name='one_first_vote'),
        ),
        migrations.AddConstraint(
            model_name='vote',
            constraint=models.UniqueConstraint(condition=models.Q(('status', 'standing'), models.Q(('kind', 'check'), _negated=True)), fields=('pair', 'reviewer'), name='one_opinion'),
        ),
        migrations.AddIndex(
            model_name='assignment',
            index=models.Index(fields=['reviewer', '-started_at'], name='assignment_by_reviewer'),
        ),
        migrations.AddIndex(
            model_name='assignment',
            index=models.Index(fields=['contest', 'expires_at'], name='assignment_by_contest'),
        ),
        migrations.AddIndex(
            model_name='assignment',
            index=models.Index(condition=models.Q(('state', 'skipped')), fields=['contest'], name='assignment_skipped'),
        ),
    ]
