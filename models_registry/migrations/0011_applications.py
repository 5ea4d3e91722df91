import django.core.validators
import models_registry.models.registry
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('models_registry', '0010_queue_by_job'),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name='provider',
            name='provider_kind_is_a_choice',
        ),
        migrations.AddField(
            model_name='call',
            name='calls_with_cost',
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name='call',
            name='calls_without_cost',
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name='call',
            name='cost_usd',
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name='price',
            name='per_call',
            field=models.FloatField(blank=True, help_text='For an answer that states no cost.', null=True, validators=[models_registry.models.registry.finite, django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1000000)], verbose_name='each call'),
        ),
        migrations.AddField(
            model_name='provider',
            name='answer_path',
            field=models.CharField(blank=True, help_text='Where the answer is in its reply, in JMESPath: data.answer, or {text: data.answer, sources: data.docs, cost_usd: usage.usd, version: build}.', max_length=2000),
        ),
        migrations.AddField(
            model_name='provider',
            name='request_template',
            field=models.TextField(blank=True, help_text='For an endpoint with a shape of its own: its JSON, with placeholders such as {{prompt}} and {{metadata.customer_id}}.', validators=[django.core.validators.MaxLengthValidator(100000)]),
        ),
        migrations.AddField(
            model_name='spend',
            name='calls_with_cost',
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name='spend',
            name='calls_without_cost',
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name='spend',
            name='cost_usd',
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name='spend',
            name='dearest_call_usd',
            field=models.FloatField(default=0, help_text='The highest cost that one stated.'),
        ),
        migrations.AlterField(
            model_name='arm',
            name='model',
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AlterField(
            model_name='provider',
            name='kind',
            field=models.CharField(choices=[('openai', 'OpenAI-compatible chat'), ('openai-responses', 'OpenAI Responses'), ('anthropic', 'Anthropic'), ('gemini', 'Gemini'), ('http', 'Application endpoint'), ('simulated', 'Simulated'), ('uploaded', 'Uploaded answers')], default='openai', max_length=20, verbose_name='API format'),
        ),
        migrations.AddConstraint(
            model_name='price',
            constraint=models.CheckConstraint(condition=models.Q(('per_call__gte', 0)), name='price_per_call_not_negative'),
        ),
        migrations.AddConstraint(
            model_name='provider',
            constraint=models.CheckConstraint(condition=models.Q(('kind__in', ['openai', 'openai-responses', 'anthropic', 'gemini', 'http', 'simulated', 'uploaded'])), name='provider_kind_is_a_choice'),
        ),
    ]
