import json
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from accounts import audit
from accounts.access import UserRequest, for_admins
from accounts.models import AuditEntry, User
from common.wording import name_in_words


class AuditFilter(forms.Form):
    search = forms.CharField(required=False, max_length=200)
    action = forms.ChoiceField(label="Kind", required=False)
    actor = forms.ModelChoiceField(
        User.objects.order_by("username"), label="By", required=False, empty_label="Anyone"
    )
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        actions = AuditEntry.objects.values_list("action", flat=True).distinct()
        kinds = sorted({action.partition(".")[0] for action in actions}, key=_words)
        choices = [("", "Any"), *((kind, _words(kind)) for kind in kinds)]
        self.fields["action"].choices = choices  # type: ignore[attr-defined]


@for_admins
def audit_log(request: UserRequest) -> HttpResponse:
    form = AuditFilter(request.GET)
    found = audit.entries(**form.cleaned_data) if form.is_valid() else audit.entries().none()
    page = Paginator(found, 50).get_page(request.GET.get("page"))
    rows = [
        (entry, _words(entry.action), [(_words(k), _shown(v)) for k, v in entry.details.items()])
        for entry in page
    ]
    return render(request, "accounts/audit.html", {"form": form, "page": page, "rows": rows})


def _words(name: str) -> str:
    return name_in_words(name).capitalize().replace("sso", "SSO")


def _shown(value: object) -> str:
    if value is None:
        return "none"
    if isinstance(value, list):
        return ", ".join(map(_shown, value)) or "none"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
