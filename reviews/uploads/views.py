from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, parser_classes
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import UserRequest, actor, for_admins
from common.forms import showing_refusals
from common.inputs import checked, reference
from models_registry.serializers import ArmSerializer
from replay_sets.models import ReplaySet
from replay_sets.pages.forms import SetField
from reviews.uploads.services import upload_answers
from reviews.workloads import usable_sets

FILE_HELP = (
    "JSON Lines or CSV, with a row for each answer: the prompt's id and the answer's text."
    " Optional: sources, steps, cost_usd, version, outcome, ttft_ms, total_ms, input_tokens,"
    " cached_tokens and output_tokens."
)


class UploadForm(forms.Form):
    name = forms.CharField(max_length=200, help_text="What to call the model.")
    replay_set = SetField(usable_sets(), help_text="The prompts that were answered.")
    file = forms.FileField(help_text=FILE_HELP)


class AnswerUploadSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=200)
    replay_set = reference(ReplaySet.objects.all())
    file = serializers.FileField(help_text=FILE_HELP)


@for_admins
def page(request: UserRequest) -> HttpResponse:
    form = UploadForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with showing_refusals(form):
            arm = upload_answers(**form.cleaned_data, actor=request.user)
            messages.success(request, f"{arm} can now be a challenger or today's model.")
            chosen = {"challengers": arm.name, "replay_set": form.cleaned_data["replay_set"].pk}
            return redirect(reverse("evaluation_new", query=chosen))
    context = {
        "form": form,
        "heading": "Upload answers as a model",
        "lead": "For answers that come from your own pipeline. Export the prompt set, answer it"
        " there, and upload the result. Gates that have no data are skipped.",
        "submit": "Upload",
        "back": reverse("arms"),
    }
    return render(request, "form_page.html", context)


@extend_schema(request=AnswerUploadSerializer, responses={201: ArmSerializer})
@api_view(["POST"])
@parser_classes([MultiPartParser])
def endpoint(request: Request) -> Response:
    """Store answers from your own pipeline as a model."""
    arm = upload_answers(**checked(AnswerUploadSerializer, request.data), actor=actor(request))
    return Response(ArmSerializer(arm).data, status=201)
