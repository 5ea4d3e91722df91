from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('reviews', '0011_acceptance_rules'),
    ]

    operations = [
        migrations.AddConstraint(
            model_name='acceptancerules',
            constraint=models.CheckConstraint(condition=models.Q(('criteria', []), ('endpoint_url', ''), _connector='OR'), name='acceptancerules_rubric_or_endpoint'),
        ),
        migrations.AddConstraint(
            model_name='acceptancerules',
            constraint=models.CheckConstraint(condition=models.Q(('criteria', []), models.Q(('judge__isnull', False), ('pass_mark__isnull', False)), _connector='OR'), name='acceptancerules_rubric_has_judge_and_pass_mark'),
        ),
        migrations.AddConstraint(
            model_name='acceptancerules',
            constraint=models.CheckConstraint(condition=models.Q(('pass_mark__gt', 0)), name='acceptancerules_pass_mark_above_zero'),
        ),
        migrations.AddConstraint(
            model_name='assignment',
            constraint=models.CheckConstraint(condition=models.Q(('kind__in', ['first', 'second', 'check'])), name='assignment_kind_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='assignment',
            constraint=models.CheckConstraint(condition=models.Q(('state__in', ['ahead', 'held', 'voted', 'skipped', 'released'])), name='assignment_state_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='assignment',
            constraint=models.CheckConstraint(condition=models.Q(('expected_score__in', [0, 0.5, 1])), name='assignment_expects_win_tie_or_loss'),
        ),
        migrations.AddConstraint(
            model_name='assignment',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('kind', 'check'), ('expected_score__isnull', False)), models.Q(models.Q(('kind', 'check'), _negated=True), models.Q(('expected_score__isnull', False), _negated=True)), _connector='OR'), name='assignment_only_checks_expect_a_score'),
        ),
        migrations.AddConstraint(
            model_name='assignment',
            constraint=models.CheckConstraint(condition=models.Q(('decoy', None), ('kind', 'check'), _connector='OR'), name='assignment_only_checks_have_a_decoy'),
        ),
        migrations.AddConstraint(
            model_name='evaluation',
            constraint=models.CheckConstraint(condition=models.Q(('challenger_count__gte', 1)), name='evaluation_has_a_challenger'),
        ),
        migrations.AddConstraint(
            model_name='flag',
            constraint=models.CheckConstraint(condition=models.Q(('reason__in', ['broken', 'reveals_model', 'private_data'])), name='flag_reason_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='goldpair',
            constraint=models.CheckConstraint(condition=models.Q(('score__in', [0, 0.5, 1])), name='goldpair_score_is_win_tie_or_loss'),
        ),
        migrations.AddConstraint(
            model_name='grade',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('accepted', True), _negated=True), models.Q(('faults', ''), ('refusal', False)), _connector='OR'), name='grade_accepted_only_without_fault'),
        ),
        migrations.AddConstraint(
            model_name='order',
            constraint=models.CheckConstraint(condition=models.Q(('blocks__len', models.F('length')), ('prompts__len', models.F('length')), ('repeats__len', models.F('length'))), name='order_lists_cover_each_position'),
        ),
        migrations.AddConstraint(
            model_name='pair',
            constraint=models.CheckConstraint(condition=models.Q(('state__in', ['waiting', 'compared', 'ruled', 'identical', 'left_out'])), name='pair_state_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='pair',
            constraint=models.CheckConstraint(condition=models.Q(('human_score__in', [0, 0.5, 1])), name='pair_human_score_is_win_tie_or_loss'),
        ),
        migrations.AddConstraint(
            model_name='pair',
            constraint=models.CheckConstraint(condition=models.Q(('judge_score__range', (0, 1))), name='pair_judge_score_in_range'),
        ),
        migrations.AddConstraint(
            model_name='pair',
            constraint=models.CheckConstraint(condition=models.Q(('judge_score', None), ('judged', True), _connector='OR'), name='pair_judge_score_only_if_judged'),
        ),
        migrations.AddConstraint(
            model_name='pair',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('state', 'waiting'), _negated=True), ('human_score', None), _connector='OR'), name='pair_no_vote_before_answers'),
        ),
        migrations.AddConstraint(
            model_name='pair',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('state', 'ruled'), _negated=True), ('human_score__isnull', False), _connector='OR'), name='pair_scored_if_an_answer_is_missing'),
        ),
        migrations.AddConstraint(
            model_name='vote',
            constraint=models.CheckConstraint(condition=models.Q(('kind__in', ['first', 'second', 'check'])), name='vote_kind_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='vote',
            constraint=models.CheckConstraint(condition=models.Q(('status__in', ['standing', 'withdrawn', 'excluded'])), name='vote_status_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='vote',
            constraint=models.CheckConstraint(condition=models.Q(('choice__in', ['left', 'right', 'tie', 'both_bad'])), name='vote_choice_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='vote',
            constraint=models.CheckConstraint(condition=models.Q(('tags__contained_by', ['wrong', 'too_long', 'ignores_format', 'made_up_source'])), name='vote_tags_is_a_choice'),
        ),
        migrations.AddConstraint(
            model_name='vote',
            constraint=models.CheckConstraint(condition=models.Q(('score__in', [0, 0.5, 1])), name='vote_score_is_win_tie_or_loss'),
        ),
        migrations.AddConstraint(
            model_name='vote',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('choice__in', ['tie', 'both_bad']), ('score', 0.5)), models.Q(models.Q(('choice__in', ['tie', 'both_bad']), _negated=True), models.Q(('score', 0.5), _negated=True)), _connector='OR'), name='vote_half_a_point_for_a_tie'),
        ),
        migrations.AddConstraint(
            model_name='vote',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('kind', 'check'), ('passed__isnull', False)), models.Q(models.Q(('kind', 'check'), _negated=True), models.Q(('passed__isnull', False), _negated=True)), _connector='OR'), name='vote_only_checks_pass_or_fail'),
        ),
        migrations.AddConstraint(
            model_name='vote',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('awaits_second', True), _negated=True), models.Q(('kind', 'first'), ('status', 'standing')), _connector='OR'), name='vote_only_first_awaits_second'),
        ),
    ]
