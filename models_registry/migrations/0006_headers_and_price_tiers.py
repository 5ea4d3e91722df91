from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('models_registry', '0005_call_outcome_is_a_choice'),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name='spend',
            name='one_spend_row',
        ),
        migrations.AddField(
            model_name='call',
            name='prompt_tokens',
            field=models.BigIntegerField(default=0, help_text='All the input of one attempt, which decides the price tier.'),
        ),
        migrations.AddField(
            model_name='call',
            name='shared_tokens',
            field=models.BigIntegerField(default=0, help_text='About how many of those open other prompts of its set too.'),
        ),
        migrations.AddField(
            model_name='price',
            name='tiers',
            field=models.JSONField(blank=True, default=list, help_text='Rates for the whole of a call whose input is `above` so many tokens.'),
        ),
        migrations.AddField(
            model_name='provider',
            name='headers_from_command',
            field=models.BooleanField(default=False, editable=False, help_text='A later command may replace the headers.'),
        ),
        migrations.AddField(
            model_name='provider',
            name='sealed_headers',
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name='spend',
            name='prompt_size',
            field=models.BigIntegerField(default=0, help_text="Each call's input, rounded up. It decides the price tier."),
        ),
        migrations.AddConstraint(
            model_name='spend',
            constraint=models.UniqueConstraint(fields=('job', 'arm', 'purpose', 'day', 'prompt_size'), name='one_spend_row'),
        ),
    ]
