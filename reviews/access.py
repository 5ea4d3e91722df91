"""Which reviewers may review which workloads."""

from django.db.models import Q, QuerySet

from accounts.models import Role, User
from reviews.models import Workload


def reviewable_workloads(user: User) -> QuerySet[Workload]:
    """Use it as a subquery, `filter(workload__in=…)`: it then costs no query of its own."""
    if not user.can_review:
        return Workload.objects.none()
    if user.workloads is None:
        return Workload.objects.all()
    return Workload.objects.filter(pk__in=user.workloads)


def reviewers_of(workload_id: int) -> QuerySet[User]:
    """The active people who may review a workload, admins included."""
    allowed = Q(workloads__isnull=True) | Q(workloads__contains=[workload_id])
    return User.objects.filter(allowed, is_active=True, role__in=[Role.ADMIN, Role.REVIEWER])
