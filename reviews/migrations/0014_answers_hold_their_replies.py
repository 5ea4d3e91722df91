"""Move each reply from its call to its answer, and delete the calls that uploads had made up."""

import django.db.models.deletion
from django.db import migrations, models

REPLY = (
    "outcome", "text", "tool_calls", "finish_reason", "detail", "first_attempt_failed", "ttft_ms",
    "total_ms", "timed_out", "model_version", "finished_at", "input_tokens", "cached_tokens",
    "cache_write_tokens", "output_tokens", "estimated",
)  # fmt: skip

FORWARDS = f"""
SET CONSTRAINTS ALL IMMEDIATE;
CREATE TEMPORARY TABLE made_up AS
    SELECT c.id, c.purpose, a.run_id, a.repeat
    FROM reviews_answer a JOIN models_registry_call c ON c.id = a.call_id
    JOIN models_registry_provider p ON p.id = c.provider_id
    WHERE p.kind = 'uploaded' AND c.job_id IS NULL AND c.outcome <> '';
ANALYZE made_up, reviews_answer, models_registry_call;
UPDATE reviews_run SET uploaded_repeats = uploads.repeats FROM (
    SELECT run_id, max(repeat) + 1 AS repeats FROM made_up WHERE purpose <> 'copy' GROUP BY run_id
) uploads WHERE id = uploads.run_id;
UPDATE reviews_answer a SET {", ".join(f"{name} = c.{name}" for name in REPLY)},
    call_id = CASE WHEN made_up.id IS NULL THEN c.id END
FROM models_registry_call c LEFT JOIN made_up ON made_up.id = c.id
WHERE c.id = a.call_id AND c.outcome <> '';
DELETE FROM models_registry_call WHERE id IN (SELECT id FROM made_up);
DROP TABLE made_up;
UPDATE models_registry_call SET text = '', tool_calls = NULL
WHERE id IN (SELECT call_id FROM reviews_answer) AND outcome <> '';
ANALYZE reviews_answer;
"""

BACKWARDS = f"""
SET CONSTRAINTS ALL IMMEDIATE;
UPDATE models_registry_call c SET {", ".join(f"{name} = a.{name}" for name in REPLY)}
FROM reviews_answer a WHERE a.call_id = c.id AND a.outcome <> '';
WITH linked AS (
    UPDATE reviews_answer SET call_id = nextval('models_registry_call_id_seq')
    WHERE call_id IS NULL RETURNING *
)
INSERT INTO models_registry_call (
    id, arm_id, provider_id, purpose, priority, reserved_usd, attempts, fingerprint,
    {", ".join(REPLY)}
)
SELECT a.call_id, arm.id, arm.provider_id,
    CASE WHEN a.repeat < run.uploaded_repeats THEN 'answer' ELSE 'copy' END, 0, 0, 0, '',
    {", ".join(f"a.{name}" for name in REPLY)}
FROM linked a JOIN reviews_run run ON run.id = a.run_id
JOIN models_registry_arm arm ON arm.id = run.arm_id;
"""


class Migration(migrations.Migration):

    dependencies = [
        ('models_registry', '0003_plain_throttle_names'),
        ('replay_sets', '0001_take_tables_from_reviews'),
        ('reviews', '0013_plain_help_texts'),
    ]

    operations = [
        migrations.AddField(
            model_name='answer',
            name='cache_write_tokens',
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='answer',
            name='cached_tokens',
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='answer',
            name='detail',
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name='answer',
            name='estimated',
            field=models.BooleanField(default=False, help_text='The provider left counts out.'),
        ),
        migrations.AddField(
            model_name='answer',
            name='finish_reason',
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name='answer',
            name='finished_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='answer',
            name='first_attempt_failed',
            field=models.BooleanField(help_text='Null until the model is tried. A rate limit is no attempt.', null=True),
        ),
        migrations.AddField(
            model_name='answer',
            name='input_tokens',
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='answer',
            name='model_version',
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name='answer',
            name='outcome',
            field=models.CharField(blank=True, choices=[('ok', 'ok'), ('empty', 'empty'), ('refused', 'refused'), ('context_overflow', 'context_overflow'), ('budget', 'budget'), ('error', 'error')], max_length=20),
        ),
        migrations.AddField(
            model_name='answer',
            name='output_tokens',
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='answer',
            name='text',
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name='answer',
            name='timed_out',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='answer',
            name='tool_calls',
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name='answer',
            name='total_ms',
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name='answer',
            name='ttft_ms',
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name='run',
            name='uploaded_repeats',
            field=models.PositiveSmallIntegerField(default=0, help_text='How many answers to each prompt came from a file.'),
        ),
        migrations.AlterField(
            model_name='answer',
            name='call',
            field=models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='answer', to='models_registry.call'),
        ),
        migrations.AddConstraint(
            model_name='answer',
            constraint=models.CheckConstraint(condition=models.Q(('call__isnull', False), models.Q(('outcome', ''), _negated=True), _connector='OR'), name='answer_has_an_outcome_or_a_call'),
        ),
        migrations.AddConstraint(
            model_name="answer",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("outcome__in", ["ok", "empty", "refused", "context_overflow", "budget", "error", ""])
                ),
                name="answer_outcome_is_a_choice",
            ),
        ),
        migrations.RunSQL(FORWARDS, BACKWARDS),
    ]
