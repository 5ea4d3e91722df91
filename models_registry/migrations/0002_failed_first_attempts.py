from django.db import migrations, models

# A second attempt shows that the first failed, unless the call's budget had to be lowered.
# Those calls stay unmeasured. A latency sample is never retried, so its outcome tells.
FILL = """
UPDATE models_registry_call c
SET first_attempt_failed = c.outcome = 'error' OR (c.attempts > 1 AND c.purpose <> 'latency')
FROM models_registry_arm a
WHERE a.id = c.arm_id AND c.outcome <> ''
  AND (c.purpose = 'latency' OR (c.purpose = 'answer' AND c.budget >= a.max_tokens))
"""


class Migration(migrations.Migration):

    dependencies = [
        ('models_registry', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='call',
            name='first_attempt_failed',
            field=models.BooleanField(help_text='Null until the model is tried. A rate limit is no attempt.', null=True),
        ),
        migrations.RunSQL(FILL, migrations.RunSQL.noop),
    ]
