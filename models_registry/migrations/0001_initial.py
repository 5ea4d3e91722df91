import django.core.validators
import django.db.models.deletion
import django.utils.timezone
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
                ('system_prompt', models.TextField(blank=True)),
                ('temperature', models.FloatField(blank=True, null=True)),
                ('max_tokens', models.PositiveIntegerField(default=32768)),
                ('budget_cap', models.PositiveIntegerField(editable=False, help_text='The most that the model was found to accept.', null=True)),
                ('context_window', models.PositiveIntegerField(blank=True, null=True)),
                ('vision', models.BooleanField(default=False)),
                ('tools', models.BooleanField(default=False)),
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
                ('kind', models.CharField(choices=[('openai', 'OpenAI-compatible chat'), ('openai-responses', 'OpenAI Responses'), ('anthropic', 'Anthropic'), ('gemini', 'Gemini'), ('simulated', 'Simulated')], default='openai', max_length=20)),
                ('base_url', models.CharField(max_length=500)),
                ('max_concurrency', models.PositiveIntegerField(default=16, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(2048)])),
                ('requests_per_minute', models.PositiveIntegerField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Price',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('input', models.FloatField()),
                ('output', models.FloatField()),
                ('cached_input', models.FloatField(blank=True, null=True)),
                ('effective_from', models.DateTimeField(default=django.utils.timezone.now)),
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
                ('trouble', models.TextField(blank=True)),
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
