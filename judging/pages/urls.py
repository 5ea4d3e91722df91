from django.urls import path

from judging.pages import evaluations, judges, latency, pairs, probes, verdicts, webhooks, workloads

pages = [
    path("workloads/", workloads.workloads, name="workloads"),
    path("workloads/new/", workloads.edit, name="workload_new"),
    path("workloads/<int:pk>/", workloads.workload, name="workload"),
    path("workloads/<int:pk>/edit/", workloads.edit, name="workload_edit"),
    path("workloads/<int:pk>/rollback/", workloads.rollback, name="workload_rollback"),
    path("workloads/<int:pk>/delete/", workloads.delete, name="workload_delete"),
    path("evaluations/", evaluations.evaluations, name="evaluations"),
    path("evaluations/new/", evaluations.new, name="evaluation_new"),
    path("evaluations/<int:pk>/", evaluations.evaluation, name="evaluation"),
    path("evaluations/<int:pk>/act/", evaluations.act, name="evaluation_act"),
    path("evaluations/<int:pk>/limits/", evaluations.limits, name="evaluation_limits"),
    path(
        "evaluations/<int:pk>/add-prompts/", evaluations.add_prompts, name="evaluation_add_prompts"
    ),
    path("verdicts/", verdicts.verdicts, name="verdicts"),
    path("verdicts/<int:pk>/", verdicts.verdict, name="verdict"),
    path("verdicts/<int:pk>/promote/", verdicts.promote, name="verdict_promote"),
    path("verdicts/<int:pk>/rerun/", verdicts.rerun, name="verdict_rerun"),
    path("verdicts/<int:pk>/waive/<slug:gate>/", verdicts.waive, name="verdict_waive"),
    path("judges/", judges.judges, name="judges"),
    path("judges/<int:pk>/", judges.judge, name="judge"),
    path("workloads/<int:pk>/judge/", judges.briefing, name="workload_briefing"),
    path("verdicts/<int:pk>/pairs/", pairs.pairs, name="verdict_pairs"),
    path("verdicts/<int:pk>/pairs/<int:position>/", pairs.pair, name="verdict_pair"),
    path("reviewers/pairs/<int:pk>/", pairs.pair_by_id, name="reviewed-pair"),
    path("arms/<int:pk>/probes/", probes.arm_probes, name="arm_probes"),
    path("probe-runs/<int:pk>/resume/", probes.resume, name="probe_run_resume"),
    path("probe-runs/<int:pk>/cancel/", probes.cancel, name="probe_run_cancel"),
    path("probe-runs/<int:pk>/faults/<slug:probe>/", probes.faults, name="probe_faults"),
    path("verdicts/<int:pk>/latency/", latency.page, name="verdict_latency"),
    path("webhooks/", webhooks.webhooks, name="webhooks"),
    path("webhooks/new/", webhooks.add, name="webhook-add"),
    path("webhooks/<int:pk>/", webhooks.webhook, name="webhook"),
    path("webhooks/<int:pk>/edit/", webhooks.edit, name="webhook-edit"),
    path("webhooks/<int:pk>/test/", webhooks.send_test, name="webhook-test"),
    path("webhooks/<int:pk>/secret/", webhooks.replace_secret, name="webhook-secret"),
    path("webhooks/<int:pk>/delete/", webhooks.delete, name="webhook-delete"),
    path("webhooks/<int:pk>/resend/<int:delivery_id>/", webhooks.resend, name="webhook-resend"),
]
