"""Earlier releases stored a check as a judge's evaluation of a workload named "check: FILE"."""

from django.db import migrations
from django.db.models import Q


def mark_checks(apps, schema_editor):
    Evaluation, Workload = (apps.get_model("reviews", name) for name in ("Evaluation", "Workload"))
    Arm, Check = apps.get_model("models_registry", "Arm"), apps.get_model("judging", "Check")
    checks = Evaluation.objects.filter(
        workload__name__startswith="check: ", policy__decided_by="judge"
    ).exclude(verdicts__promoted=True)
    checks.update(is_check=True)
    ids = list(checks.values_list("pk", flat=True))
    Check.objects.bulk_create(Check(evaluation_id=pk, max_drop=0.15) for pk in ids)
    others = Evaluation.objects.filter(is_check=False)
    theirs = Workload.objects.filter(evaluations__in=ids).exclude(pk__in=others.values("workload"))
    theirs.update(for_checks=True)
    # Only a command names an arm like this. Any other may be one that an admin made.
    named_by_command = Arm.objects.filter(name__regex=r", prompt [0-9a-f]{6}$")
    checked = named_by_command.filter(
        Q(challenges__evaluation__in=ids) | Q(defences__evaluation__in=ids)
    )
    defaults = Workload.objects.filter(for_checks=False).values("incumbent")
    unused = checked.exclude(challenges__evaluation__in=others).exclude(
        defences__evaluation__in=others
    )
    unused.exclude(pk__in=defaults).update(for_checks=True)


class Migration(migrations.Migration):
    dependencies = [
        ("judging", "0011_ci_checks"),
        ("models_registry", "0014_ci_checks"),
        ("reviews", "0021_ci_checks"),
    ]

    operations = [migrations.RunPython(mark_checks, migrations.RunPython.noop)]
