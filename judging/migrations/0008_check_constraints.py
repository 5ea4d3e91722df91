from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('judging', '0007_typed_gates'),
    ]

    operations = [
        migrations.AddConstraint(
            model_name='defaultchange',
            constraint=models.CheckConstraint(condition=models.Q(('cause__in', ['quality', 'price', 'rollback'])), name='defaultchange_cause_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='defaultchange',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('cause', 'rollback'), ('undoes__isnull', False)), models.Q(models.Q(('cause', 'rollback'), _negated=True), models.Q(('undoes__isnull', False), _negated=True)), _connector='OR'), name='defaultchange_only_rollbacks_undo'),
        ),
        migrations.AddConstraint(
            model_name='defaultchange',
            constraint=models.CheckConstraint(condition=models.Q(('cause', 'rollback'), ('verdict__isnull', False), _connector='OR'), name='defaultchange_promotion_has_a_verdict'),
        ),
        migrations.AddConstraint(
            model_name='delivery',
            constraint=models.CheckConstraint(condition=models.Q(('status__in', ['pending', 'delivered', 'failed'])), name='delivery_status_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=models.CheckConstraint(condition=models.Q(('state__in', ['asked', 'read', 'unreadable', 'failed'])), name='judgment_state_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=models.CheckConstraint(condition=models.Q(('winner__in', ['A', 'B', 'tie', ''])), name='judgment_winner_is_a_side_or_tie'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('state', 'read'), models.Q(('winner', ''), _negated=True)), models.Q(models.Q(('state', 'read'), _negated=True), ('winner', '')), _connector='OR'), name='judgment_winner_only_if_read'),
        ),
        migrations.AddConstraint(
            model_name='judgment',
            constraint=models.CheckConstraint(condition=models.Q(('attempt__gte', 1)), name='judgment_attempts_count_from_one'),
        ),
        migrations.AddConstraint(
            model_name='verdict',
            constraint=models.CheckConstraint(condition=models.Q(('decision__in', ['pending', 'promote', 'keep', 'inconclusive', 'stale'])), name='verdict_decision_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='verdict',
            constraint=models.CheckConstraint(condition=models.Q(('preference__in', ['open', 'win', 'no_worse', 'no_clear_win', 'exhausted'])), name='verdict_preference_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='verdict',
            constraint=models.CheckConstraint(condition=models.Q(('estimate__range', (0, 1)), ('lower__range', (0, 1)), ('upper__range', (0, 1))), name='verdict_win_rate_in_range'),
        ),
        migrations.AddConstraint(
            model_name='verdict',
            constraint=models.CheckConstraint(condition=models.Q(('decided_at', None), ('expires_at__isnull', False), _connector='OR'), name='verdict_expires_once_decided'),
        ),
        migrations.AddConstraint(
            model_name='webhook',
            constraint=models.CheckConstraint(condition=models.Q(('events__contained_by', ['pairs.waiting', 'verdict.reached', 'verdict.reopened', 'verdict.stale', 'evaluation.paused', 'default.changed', 'notice.posted'])), name='webhook_events_is_a_choice'),
        ),
    ]
