import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import models_registry.models.registry
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Arm',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('model', models.CharField(max_length=200)),
                ('system_prompt', models.TextField(blank=True, help_text="Replaces a prompt's own.")),
                ('temperature', models.FloatField(blank=True, help_text='Not sent unless you set it. Many reasoning models take none.', null=True, validators=[models_registry.models.registry.finite, django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(2)])),
                ('reasoning', models.CharField(blank=True, choices=[('none', 'none'), ('minimal', 'minimal'), ('low', 'low'), ('medium', 'medium'), ('high', 'high'), ('xhigh', 'xhigh'), ('max', 'max')], max_length=10, verbose_name='reasoning effort')),
                ('max_tokens', models.PositiveIntegerField(default=32768, help_text="Tokens, with reasoning. It is lowered to the model's cap if that is less.", validators=[models_registry.models.registry.finite, django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100000000)], verbose_name='completion budget')),
                ('budget_cap', models.PositiveIntegerField(editable=False, help_text='The most that the model was found to accept.', null=True)),
                ('context_window', models.PositiveIntegerField(blank=True, help_text='Tokens. Filled in where the model is known.', null=True, validators=[models_registry.models.registry.finite, django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100000000)])),
                ('vision', models.BooleanField(default=False, verbose_name='takes images')),
                ('tools', models.BooleanField(default=False, verbose_name='calls tools')),
                ('simulated', models.BooleanField(default=False, editable=False)),
            ],
        ),
        migrations.CreateModel(
            name='Driver',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('worker', models.CharField(max_length=255, unique=True)),
                ('expires_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=30)),
                ('status', models.CharField(choices=[('running', 'Running'), ('paused', 'Paused'), ('finished', 'Finished'), ('cancelled', 'Cancelled')], db_index=True, default='running', max_length=10)),
                ('reason', models.TextField(blank=True, help_text='Why it is paused.')),
                ('spend_cap_usd', models.FloatField(blank=True, null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Provider',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True)),
                ('kind', models.CharField(choices=[('openai', 'OpenAI-compatible chat'), ('openai-responses', 'OpenAI Responses'), ('anthropic', 'Anthropic'), ('gemini', 'Gemini'), ('simulated', 'Simulated'), ('uploaded', 'Uploaded answers')], default='openai', max_length=20, verbose_name='API format')),
                ('base_url', models.CharField(blank=True, help_text='Up to and including the version, such as https://api.openai.com/v1.', max_length=500, verbose_name='base URL')),
                ('sealed_key', models.TextField(blank=True, editable=False)),
                ('key_from_command', models.BooleanField(default=False, editable=False, help_text='A later command may replace the key.')),
                ('max_concurrency', models.PositiveIntegerField(default=16, help_text='Across all workers. Unseat backs off by itself when it is rate limited.', validators=[models_registry.models.registry.finite, django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(2048)], verbose_name='calls at once')),
                ('requests_per_minute', models.PositiveIntegerField(blank=True, help_text='Across all workers. Set it to leave room for your own traffic.', null=True, validators=[models_registry.models.registry.finite, django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000000)])),
                ('timeout', models.PositiveIntegerField(default=600, help_text='Seconds for a whole answer.', validators=[models_registry.models.registry.finite, django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(7200)], verbose_name='time-out')),
                ('api_version', models.SlugField(blank=True, db_index=False, help_text="Selects Azure's addressing: an arm's model is then a deployment's name.", verbose_name='Azure API version')),
                ('budget_field', models.CharField(blank=True, choices=[('max_tokens', 'max_tokens'), ('max_completion_tokens', 'max_completion_tokens')], help_text='What an OpenAI-compatible server calls the completion budget.', max_length=30)),
            ],
        ),
        migrations.CreateModel(
            name='ModelVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version', models.TextField()),
                ('first_seen', models.DateTimeField()),
                ('last_seen', models.DateTimeField()),
                ('arm', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='models_registry.arm')),
            ],
        ),
        migrations.CreateModel(
            name='Price',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('input', models.FloatField(validators=[models_registry.models.registry.finite, django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1000000)])),
                ('output', models.FloatField(validators=[models_registry.models.registry.finite, django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1000000)])),
                ('cached_input', models.FloatField(blank=True, null=True, validators=[models_registry.models.registry.finite, django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1000000)])),
                ('cache_write', models.FloatField(blank=True, null=True, validators=[models_registry.models.registry.finite, django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1000000)])),
                ('effective_from', models.DateTimeField(default=django.utils.timezone.now)),
                ('source', models.TextField(blank=True, editable=False, help_text='The list it was taken from.')),
                ('arm', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='prices', to='models_registry.arm')),
            ],
        ),
        migrations.CreateModel(
            name='Throttle',
            fields=[
                ('provider', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='models_registry.provider')),
                ('window', models.FloatField(help_text='Lowered concurrency, after a refusal.', null=True)),
                ('blocked_until', models.DateTimeField(null=True)),
                ('next_request_at', models.DateTimeField(null=True)),
                ('strikes', models.PositiveIntegerField(default=0)),
                ('failing', models.PositiveIntegerField(default=0, help_text='Calls lost since the last reply.')),
                ('troubled_since', models.DateTimeField(null=True)),
                ('trouble', models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name='ListedModel',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('max_tokens', models.PositiveIntegerField(null=True)),
                ('context_window', models.PositiveIntegerField(null=True)),
                ('provider', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='listed', to='models_registry.provider')),
            ],
        ),
        migrations.AddField(
            model_name='arm',
            name='provider',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='arms', to='models_registry.provider'),
        ),
        migrations.CreateModel(
            name='Call',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('input_tokens', models.BigIntegerField(default=0)),
                ('cached_tokens', models.BigIntegerField(default=0)),
                ('cache_write_tokens', models.BigIntegerField(default=0)),
                ('output_tokens', models.BigIntegerField(default=0)),
                ('estimated', models.BooleanField(default=False, help_text='The provider left counts out.')),
                ('purpose', models.CharField(max_length=30)),
                ('priority', models.IntegerField(default=0, help_text='Lower goes first.')),
                ('not_before', models.DateTimeField(null=True)),
                ('reserved_usd', models.FloatField(default=0, help_text='The most it can cost, while in flight.')),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('budget', models.PositiveIntegerField(null=True)),
                ('outcome', models.CharField(blank=True, choices=[('ok', 'ok'), ('empty', 'empty'), ('refused', 'refused'), ('context_overflow', 'context_overflow'), ('budget', 'budget'), ('error', 'error')], max_length=20)),
                ('text', models.TextField(blank=True)),
                ('tool_calls', models.JSONField(null=True)),
                ('provider_state', models.JSONField(null=True)),
                ('finish_reason', models.TextField(blank=True)),
                ('detail', models.TextField(blank=True)),
                ('ttft_ms', models.FloatField(null=True)),
                ('total_ms', models.FloatField(null=True)),
                ('timed_out', models.BooleanField(default=False)),
                ('model_version', models.TextField(blank=True)),
                ('fingerprint', models.TextField(blank=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('arm', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.arm')),
                ('driver', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, to='models_registry.driver')),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='calls', to='models_registry.job')),
                ('provider', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.provider')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('driver__isnull', True), ('job__isnull', False), ('outcome', '')), fields=['provider', 'priority', 'id'], name='call_queued'), models.Index(condition=models.Q(('outcome', '')), fields=['job', 'purpose'], name='call_open'), models.Index(condition=models.Q(('driver__isnull', False)), fields=['driver'], name='call_in_flight')],
            },
        ),
        migrations.CreateModel(
            name='Spend',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('input_tokens', models.BigIntegerField(default=0)),
                ('cached_tokens', models.BigIntegerField(default=0)),
                ('cache_write_tokens', models.BigIntegerField(default=0)),
                ('output_tokens', models.BigIntegerField(default=0)),
                ('estimated', models.BooleanField(default=False, help_text='The provider left counts out.')),
                ('purpose', models.CharField(max_length=30)),
                ('day', models.DateField()),
                ('calls', models.BigIntegerField(default=0, help_text='Calls that reached an outcome.')),
                ('failures', models.BigIntegerField(default=0, help_text='Those whose outcome was not ok.')),
                ('arm', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='models_registry.arm')),
                ('job', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='spend', to='models_registry.job')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('job', 'arm', 'purpose', 'day'), name='one_spend_row')],
            },
        ),
    ]
