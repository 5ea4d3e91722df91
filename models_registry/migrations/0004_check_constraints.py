from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('models_registry', '0003_plain_throttle_names'),
    ]

    operations = [
        migrations.AddConstraint(
            model_name='arm',
            constraint=models.CheckConstraint(condition=models.Q(('reasoning__in', ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max', ''])), name='arm_reasoning_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='arm',
            constraint=models.CheckConstraint(condition=models.Q(('temperature__range', (0, 2))), name='arm_temperature_in_range'),
        ),
        migrations.AddConstraint(
            model_name='arm',
            constraint=models.CheckConstraint(condition=models.Q(('max_tokens__gte', 1)), name='arm_budget_allows_a_token'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.CheckConstraint(condition=models.Q(('status__in', ['running', 'paused', 'finished', 'cancelled'])), name='job_status_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='price',
            constraint=models.CheckConstraint(condition=models.Q(('cache_write__gte', 0), ('cached_input__gte', 0), ('input__gte', 0), ('output__gte', 0)), name='price_not_negative'),
        ),
        migrations.AddConstraint(
            model_name='provider',
            constraint=models.CheckConstraint(condition=models.Q(('kind__in', ['openai', 'openai-responses', 'anthropic', 'gemini', 'simulated', 'uploaded'])), name='provider_kind_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='provider',
            constraint=models.CheckConstraint(condition=models.Q(('budget_field__in', ['max_tokens', 'max_completion_tokens', ''])), name='provider_budget_field_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='provider',
            constraint=models.CheckConstraint(condition=models.Q(('max_concurrency__gte', 1), ('requests_per_minute__gte', 1), ('timeout__gte', 1)), name='provider_limits_allow_a_call'),
        ),
        migrations.AddConstraint(
            model_name='spend',
            constraint=models.CheckConstraint(condition=models.Q(('failures__range', (0, models.F('calls')))), name='spend_failures_are_among_calls'),
        ),
        migrations.AddConstraint(
            model_name='throttle',
            constraint=models.CheckConstraint(condition=models.Q(('lowered_concurrency__gte', 1)), name='throttle_still_allows_a_call'),
        ),
    ]
