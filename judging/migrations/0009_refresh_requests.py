import django.db.models.deletion
from django.db import migrations, models


# Prices were looked for every minute. Now each leaves a request with its verdicts: one that is
# yet to come, and one in force that a verdict has not read.
REQUEST_REPRICING = """
INSERT INTO judging_refreshrequest (contest_id, cause, due_at)
SELECT contest_id, 'price', effective_from
FROM judging_verdict JOIN models_registry_price ON arm_id IN (challenger_id, incumbent_id)
WHERE stale_reason = '' AND effective_from > now()
UNION
SELECT contest_id, 'price', NULL FROM judging_verdict
WHERE stale_reason = '' AND jsonb_path_query_array(gates, '$[*].figures.price_ids[*]') <> to_jsonb(ARRAY(
    SELECT id FROM (
        SELECT DISTINCT ON (arm_id) id FROM models_registry_price
        WHERE arm_id IN (challenger_id, incumbent_id) AND effective_from <= now()
        ORDER BY arm_id, effective_from DESC, id DESC
    ) in_force ORDER BY id
))
"""


class Migration(migrations.Migration):

    dependencies = [
        ('judging', '0008_check_constraints'),
        ('models_registry', '0010_queue_by_job'),
        ('reviews', '0016_sources_and_steps'),
    ]

    operations = [
        migrations.CreateModel(
            name='SampleBill',
            fields=[
                ('verdict', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='judging.verdict')),
                ('packed', models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name='refreshrequest',
            name='cause',
            field=models.CharField(db_default='vote', max_length=20),
        ),
        migrations.AddField(
            model_name='refreshrequest',
            name='due_at',
            field=models.DateTimeField(help_text='For a price entered ahead of its date.', null=True),
        ),
        migrations.AddField(
            model_name='verdict',
            name='tally',
            field=models.JSONField(help_text='Its pairs, as they were last counted.', null=True),
        ),
        migrations.AddIndex(
            model_name='verdict',
            index=models.Index(condition=models.Q(('stale_reason', '')), fields=['expires_at'], name='verdict_expiry'),
        ),
        migrations.AddIndex(
            model_name='verdict',
            index=models.Index(condition=models.Q(('decision', 'promote'), ('gates__contains', [{'waived': True}])), fields=['evaluation'], name='verdict_waived'),
        ),
        migrations.RunSQL(REQUEST_REPRICING, migrations.RunSQL.noop),
    ]
