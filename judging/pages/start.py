"""The one screen from a file to a running evaluation.

The form is sent after every change, and answered with the same page and its plan. A key is sent
only to list its provider's models and to start. Until the start, only the browser keeps it.
"""

from hashlib import sha256
from pathlib import PurePath
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse, HttpResponseBase, JsonResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST
from django.views.generic import RedirectView
from django_htmx.http import HttpResponseClientRedirect

from accounts.access import UserRequest, for_admins
from common.forms import showing_refusals
from judging.evaluations import setting_up
from judging.evaluations.plan import plan
from judging.evaluations.setting_up import Setup
from judging.pages.start_form import NEWEST, PRESETS, PRIVACY, ConnectionForm, StartForm
from models_registry import choosing, prices
from models_registry.models import Arm
from replay_sets import editing, limits, overview
from replay_sets.building import dropped_files, lifecycle, starting
from replay_sets.building.dropped_files import DroppedFile
from replay_sets.models import Privacy, ReplaySet
from replay_sets.reading.files import suffix_of
from replay_sets.uploading import check_size, seal_uploads
from reviews.models import Evaluation, Workload
from unseat.shared.import_options import FILE_HELP

Context = dict[str, Any]


@csrf_exempt  # the check reads the body, so it comes after the upload handler is set
@never_cache
@for_admins
@sensitive_post_parameters()
def new(request: UserRequest) -> HttpResponseBase:
    seal_uploads(request)
    try:
        check_size(request)
    except ValidationError as error:
        return HttpResponse(error.messages[0], "text/plain", 413)
    return _screen(request)


new_workload = for_admins(RedirectView.as_view(pattern_name="evaluation_new", query_string=True))


@for_admins
@require_POST
@sensitive_post_parameters()
def offered_models(request: UserRequest) -> JsonResponse:
    """Those of a provider whose key has just been typed."""
    form = ConnectionForm(request.POST)
    names: list[str] = []
    try:
        names, note = form.connection().offer()
    except ValidationError as error:
        note = " ".join(error.messages)
    return JsonResponse({"models": names, "note": note})


@csrf_protect
def _screen(request: UserRequest) -> HttpResponse:
    in_place = "HX-Request" in request.headers
    form = StartForm(request.user, _with_upload(request) if request.POST else request.GET)
    context: Context = {"form": form, "in_place": in_place}
    file = _read_file(request, form, context) if form.uses_file else None
    setup = form.setup(file)
    context["seen"] = _terms(form, context)
    if made := _go_on(request, form, setup, context):
        url = made.get_absolute_url()
        return HttpResponseClientRedirect(url) if in_place else redirect(url)
    if file or not form.uses_file:
        context["missing"] = list(_missing(form, setup).values())
    _rehearse(form, setup, context)
    context |= {
        "presets": PRESETS,
        "privacy": PRIVACY,
        "file_help": FILE_HELP,
        "most_bytes": limits.FILE_BYTES,
        "suggestions": None if in_place else choosing.suggestions(),
        "way_back": f"{request.path}?{form.as_query(upload='', replay_set=NEWEST)}",
    }
    return render(request, "evaluations/new.html", context)


def _with_upload(request: UserRequest) -> QueryDict:
    """A file that comes with the form goes into a vault, in place of the one before."""
    data = request.POST.copy()
    file: Any = request.FILES.get("file")
    if file:
        if former := StartForm(request.user, data).upload_row:
            lifecycle.discard_upload(former)
        name, suffix = PurePath(file.name.removesuffix(".gz")).stem[:200], suffix_of(file.name)
        kept = starting.keep_for_preview(request.user, name, Privacy.SCRUB, file.file, suffix)
        data["upload"], data["replay_set"] = str(kept.pk), ""
    return data


def _read_file(request: UserRequest, form: StartForm, context: Context) -> DroppedFile | None:
    """Tell what it holds and how far its set has come. None if it can't be read."""
    if not (upload := form.upload_row):
        form.add_error("upload", dropped_files.GONE)
        return None
    file, context["upload"] = form.dropped_file(upload), upload
    with showing_refusals(form, beside="upload"):
        context["outline"] = outline = file.outline
        if "prepare" in request.POST and form.cleaned_data.get("privacy"):
            setting_up.prepare(file, form.cleaned_data.get("name", ""), request.user)
        elif "discard" in request.POST:
            setting_up.discard_build(file, request.user)
        context |= {"columns": outline.columns, "report": outline.report}
        context["count"] = len(outline.prompts)
        context |= _progress(file) if form.cleaned_data.get("privacy") else {}
        return file
    context["columns"] = file.columns()
    return None


def _progress(file: DroppedFile) -> Context:
    its_set = file.its_set()
    context: Context = {"set": its_set}
    if not its_set or its_set.status == ReplaySet.Status.FAILED:
        return context | {"to_prepare": file.needs_a_worker}
    if file.needs_a_worker and "format" in its_set.report:
        context["report"] = its_set.report
    if its_set.status == ReplaySet.Status.READY:
        return context | {"count": its_set.prompt_count}
    if build := editing.unapproved_build(its_set):
        keys = editing.shuffled_keys(its_set)[: editing.SAMPLE]
        return context | {"sample": editing.marked(its_set, keys), "count": build.total}
    return context | {"progress": overview.progress_of(its_set)}


def _terms(form: StartForm, context: Context) -> str:
    """What the start button agrees to: the plan's inputs, and the sample that is shown."""
    inputs = form.as_query(privacy=""), bool(form["guidelines"].data), form["template"].data or ""
    awaited = context["set"].pk if context.get("sample") else ""
    return sha256(f"{inputs} {awaited}".encode()).hexdigest()[:16]


def _missing(form: StartForm, setup: Setup) -> dict[str, str]:
    """By field, what a plan still needs."""
    missing = {}
    if not (setup.workload or setup.prompts):
        missing["upload"] = "Drop a file of prompts."
    if not (setup.workload or form["incumbent"].data):
        missing["incumbent"] = "Choose today's model."
    if not (setup.challengers or form["challengers"].errors):
        missing["challengers"] = "Choose a challenger."
    for text in form.models.unfinished:
        missing[form.models.fields[text]] = f"Add a model's name after “{text}”."
    for each in form.models.connections.values():
        if each.asks_for_address and not each.address:
            missing[each.address_field] = f"Give the address of {each}."
    return missing


def _go_on(
    request: UserRequest, form: StartForm, setup: Setup, context: Context
) -> Evaluation | Workload | None:
    """Start, or only save the workload, if a button asks for that and nothing stands in the way."""
    action, _, terms = request.POST.get("go", "").partition(" ")
    if not action:
        return None
    saves, missing = action.startswith("save"), _missing(form, setup)
    if isinstance(setup.prompts, DroppedFile) and not form["privacy"].data:
        missing["privacy"] = "Choose what happens to private data."
    for field, ask in missing.items():
        is_needed = not (saves and field == "challengers" and not setup.challengers)
        if is_needed and not form.has_error(field):
            form.add_error(field, ask)
    if form.errors:
        return None
    with showing_refusals(form):
        if terms != context["seen"] and (not saves or context.get("sample")):
            context["changed"] = True
        elif not action.endswith("-anyway") and (doubts := setup.models.doubts()):
            context["doubted"] = action
            raise ValidationError(doubts)
        elif saves:
            saved = setup.save(form.rules)
            messages.success(request, f"Saved {saved}. Nothing has been spent.")
            return saved
        else:
            return setup.start()
    return None


def _rehearse(form: StartForm, setup: Setup, context: Context) -> None:
    """Add the models' prices and the plan, as far as the choices so far allow."""
    form.show_usual(setup.workload.policy if setup.workload else {})
    if form.models.unfinished:
        return
    if not all(each.address or not each.asks_for_address for each, *_ in form.connections()):
        return
    with showing_refusals(form), setup.rehearsal() as arms:
        context["priced"] = _prices(form, arms)
        if context.get("missing") == [] and not form.has_faulty_field:
            proposal, is_new = setup.rehearse(arms)
            context |= {"workload": proposal.workload, "is_new": is_new}
            form.show_usual(proposal.workload.policy)
            context["plan"] = plan(proposal)


def _prices(form: StartForm, arms: dict[str, Arm]) -> list[Context]:
    """For each model, its price, and the fields for one if it had none."""
    current = prices.current_prices(arm.pk for arm in arms.values())
    return [
        {
            "name": text,
            "price": current.get(arm.pk),
            "fields": form.price_fields(text)
            if arm.pk not in current or text in form.models.newly_priced
            else [],
        }
        for text, arm in arms.items()
        if arm.capabilities.counts_tokens
    ]
