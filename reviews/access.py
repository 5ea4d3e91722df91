"""Which reviewers may review which workloads."""

from django.db.models import QuerySet

from accounts.models import User
from reviews.models import Workload


def reviewable_workloads(user: User) -> QuerySet[Workload]:
    """Use it as a subquery, `filter(workload__in=…)`: it then costs no query of its own."""
    if not user.can_review:
        return Workload.objects.none()
    if user.workloads is None:
        return Workload.objects.all()
    return Workload.objects.filter(pk__in=user.workloads)
