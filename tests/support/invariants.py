"""What must hold of the database at every moment, beyond what its constraints enforce."""

HAS_REQUEST = "EXISTS (SELECT FROM judging_refreshrequest WHERE contest_id = verdict.contest_id)"
FIRST_VOTE = "vote.kind = 'first' AND vote.status = 'standing'"

# Each query gives the rows that break the rule.
INVARIANTS = {
    "the counters along an order are in step": """
        SELECT verdict.id FROM judging_verdict verdict
        JOIN reviews_contest contest ON contest.id = contest_id
        JOIN reviews_order drawn ON drawn.evaluation_id = verdict.evaluation_id
        JOIN reviews_evaluation evaluation ON evaluation.id = verdict.evaluation_id
        WHERE NOT (scored_until <= paired_until AND paired_until <= length
            AND graded <= paired_until)""",
    "a win rate rests only on scored pairs, or is asked to look again": f"""
        SELECT id FROM judging_verdict verdict
        WHERE last_position >= scored_until AND NOT {HAS_REQUEST}""",
    "a pair's score is its first vote's": f"""
        SELECT pair.id FROM reviews_pair pair
        LEFT JOIN reviews_vote vote ON vote.pair_id = pair.id AND {FIRST_VOTE}
        WHERE state = 'compared' AND human_score IS DISTINCT FROM vote.score""",
    "no vote of an excluded reviewer counts": """
        SELECT vote.id FROM reviews_vote vote JOIN reviews_exclusion USING (reviewer_id)
        WHERE status = 'standing'""",
    "a verdict has read its votes, or is asked to": f"""
        SELECT verdict.id FROM judging_verdict verdict LEFT JOIN (
            SELECT contest_id, count(*) AS votes FROM reviews_vote vote
            JOIN reviews_pair pair ON pair.id = pair_id WHERE {FIRST_VOTE} GROUP BY contest_id
        ) cast_votes USING (contest_id)
        WHERE human_votes <> coalesce(votes, 0) AND NOT {HAS_REQUEST}""",
    "a standing verdict has the prices in force, or is asked to read them": f"""
        SELECT id FROM judging_verdict verdict WHERE stale_reason = '' AND NOT {HAS_REQUEST}
        AND jsonb_path_query_array(gates, '$[*].figures.price_ids[*]') <> to_jsonb(ARRAY(
            SELECT (array_agg(id ORDER BY effective_from DESC, id DESC))[1]
            FROM models_registry_price WHERE arm_id IN (challenger_id, incumbent_id)
            GROUP BY arm_id ORDER BY 1))""",
    "a verdict from before a new default is stale, or is asked to look": f"""
        SELECT verdict.id FROM judging_verdict verdict
        JOIN reviews_evaluation evaluation ON evaluation.id = evaluation_id
        JOIN judging_defaultchange change USING (workload_id)
        WHERE change.at >= evaluation.created_at AND change.verdict_id IS DISTINCT FROM verdict.id
            AND decision <> 'stale' AND NOT {HAS_REQUEST}""",
    "each change of a default starts from the one before, and the last is in force": """
        SELECT id FROM (
            SELECT change.id, change.incumbent_id, lead(previous_id, 1, workload.incumbent_id)
                OVER (PARTITION BY workload_id ORDER BY change.id) AS next
            FROM judging_defaultchange change
            JOIN reviews_workload workload ON workload.id = workload_id
        ) changes WHERE incumbent_id <> next""",
    "a promotion rests on a verdict that said promote": """
        SELECT id FROM judging_defaultchange
        WHERE verdict_id IS NOT NULL AND evidence ->> 'decision' <> 'promote'""",
    "a pending verdict's evaluation has not finished": """
        SELECT verdict.id FROM judging_verdict verdict
        JOIN reviews_evaluation evaluation ON evaluation.id = evaluation_id
        JOIN models_registry_job job ON job.id = job_id
        WHERE decision = 'pending' AND status = 'finished'""",
    "an answer has its call's outcome": """
        SELECT answer.id FROM reviews_answer answer
        JOIN models_registry_call call ON call.id = call_id WHERE answer.outcome <> call.outcome""",
    "nothing is left of a purged prompt's answers": """
        SELECT answer.id FROM reviews_answer answer
        JOIN replay_sets_prompt prompt ON prompt.id = prompt_id WHERE purged AND text <> ''""",
    "no provider has more calls in flight than it allows": """
        SELECT provider.id FROM models_registry_provider provider
        JOIN models_registry_call ON provider_id = provider.id AND driver_id IS NOT NULL
        GROUP BY provider.id HAVING count(*) > max_concurrency""",
}


def broken_invariants(cursor):
    """The ids of a few rows for each rule that does not hold."""
    broken = {}
    for rule, query in INVARIANTS.items():
        cursor.execute(f"{query} LIMIT 5")
        if rows := cursor.fetchall():
            broken[rule] = [row[0] for row in rows]
    return broken
