from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from common.inputs import checked
from judging.models import Delivery, Event, Webhook
from judging.notifications import deliveries, services


class WebhookSerializer(serializers.ModelSerializer):
    url = serializers.CharField(write_only=True, max_length=2000)
    events = serializers.ListField(
        child=serializers.ChoiceField(Event.choices),
        required=False,
        allow_empty=False,
        help_text="All of them by default.",
    )

    class Meta:
        model = Webhook
        fields = ["id", "name", "url", "host", "events", "slack", "active"]
        read_only_fields = ["host"]


class WebhookWithSecretSerializer(WebhookSerializer):
    secret = serializers.CharField(read_only=True, help_text="Not shown again.")

    class Meta(WebhookSerializer.Meta):
        fields = [*WebhookSerializer.Meta.fields, "secret"]


class AttemptSerializer(serializers.Serializer):
    at = serializers.DateTimeField()
    status = serializers.IntegerField(allow_null=True, help_text="The receiver's HTTP status.")
    error = serializers.CharField()


class DeliverySerializer(serializers.ModelSerializer):
    status = serializers.CharField(help_text="`pending`, `delivered` or `failed`.")
    attempts = AttemptSerializer(many=True)

    class Meta:
        model = Delivery
        fields = ["id", "message_id", "event", "body", "status", "attempts", "created_at", "due_at"]


class Webhooks(mixins.UpdateModelMixin, mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    """Addresses that are told of events, signed as Standard Webhooks."""

    queryset = Webhook.objects.all()
    serializer_class = WebhookSerializer
    http_method_names = ["get", "post", "patch", "delete", "head", "options"]
    lookup_value_converter = "int"

    @extend_schema(responses={201: WebhookWithSecretSerializer})
    def create(self, request: Request) -> Response:
        given = checked(WebhookSerializer, request.data)
        hook, secret = services.add_webhook(actor=actor(request), **given)
        return Response({**WebhookSerializer(hook).data, "secret": secret}, status=201)

    def perform_update(self, serializer: serializers.BaseSerializer) -> None:
        assert serializer.instance
        changes = serializer.validated_data
        services.change_webhook(serializer.instance, actor=actor(self.request), **changes)

    def perform_destroy(self, instance: Webhook) -> None:
        services.delete_webhook(instance, actor=actor(self.request))

    @extend_schema(request=None, responses=WebhookWithSecretSerializer)
    @action(detail=True, methods=["post"])
    def secret(self, request: Request, pk: int) -> Response:
        """Replace the signing secret."""
        hook = self.get_object()
        secret = services.replace_secret(hook, actor=actor(request))
        return Response({**WebhookSerializer(hook).data, "secret": secret})

    @extend_schema(request=None, responses=DeliverySerializer)
    @action(detail=True, methods=["post"])
    def test(self, request: Request, pk: int) -> Response:
        """Send a test message now, and say what came of it."""
        return Response(DeliverySerializer(deliveries.send_test(self.get_object())).data)

    @extend_schema(responses=DeliverySerializer(many=True))
    @action(detail=True, url_path="deliveries")
    def log(self, request: Request, pk: int) -> Response:
        """The last 30 days' messages, newest first."""
        page = self.paginate_queryset(self.get_object().deliveries.all())
        return self.get_paginated_response(DeliverySerializer(page, many=True).data)

    @extend_schema(request=None, responses=DeliverySerializer)
    @action(detail=True, methods=["post"], url_path="deliveries/<int:delivery_id>/resend")
    def resend(self, request: Request, pk: int, delivery_id: int) -> Response:
        """Send a message again now, under the same id."""
        delivery = get_object_or_404(self.get_object().deliveries, pk=delivery_id)
        deliveries.send_again(delivery)
        return Response(DeliverySerializer(delivery).data)
