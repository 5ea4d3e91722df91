"""REST for providers, arms and prices."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema, extend_schema_view
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts import audit
from accounts.access import actor
from common.inputs import checked
from models_registry import arms, prices, providers, specs
from models_registry.models import Arm, Price, Provider
from models_registry.serializers import (
    ArmSerializer,
    ConnectionSerializer,
    NameFilter,
    PriceSerializer,
    ProviderChangeSerializer,
    ProviderSerializer,
    SpecSerializer,
    TrialCallSerializer,
    TrialPromptSerializer,
    TrialSerializer,
)


class RegistryViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    lookup_value_converter = "int"

    def filter_queryset(self, queryset: QuerySet) -> QuerySet:
        return queryset.filter(**checked(NameFilter, self.request.query_params))

    def respond_with(self, row: Arm | Provider, *, created: bool = False) -> Response:
        shown = self.get_serializer(row).data
        return Response(shown, status.HTTP_201_CREATED if created else status.HTTP_200_OK)


@extend_schema_view(list=extend_schema(parameters=[NameFilter]))
class ProviderViewSet(RegistryViewSet):
    """Where models are served. A key is stored encrypted, and never shown."""

    queryset = Provider.objects.all()
    serializer_class = ProviderSerializer

    def create(self, request: Request) -> Response:
        made = providers.create_provider(
            actor=actor(request), **checked(ProviderSerializer, request.data)
        )
        return self.respond_with(made, created=True)

    @extend_schema(request=ProviderChangeSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Change a provider. A new `base_url` needs the key again; an empty key removes it."""
        changes = checked(ProviderChangeSerializer, request.data, partial=True)
        saved = self.get_object()
        return self.respond_with(providers.update_provider(saved, actor=actor(request), **changes))

    def destroy(self, request: Request, pk: int) -> Response:
        """Delete a provider that has no models."""
        providers.delete_provider(self.get_object(), actor=actor(request))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(
        request=TrialPromptSerializer,
        responses=PolymorphicProxySerializer(
            "ProviderTest", [ConnectionSerializer, TrialCallSerializer], None
        ),
    )
    @action(detail=True, methods=["post"])
    def test(self, request: Request, pk: int) -> Response:
        """Ask a model server for its models, at no cost. Send an application one real call."""
        provider = self.get_object()
        if provider.is_endpoint:
            given = checked(TrialPromptSerializer, request.data)
            made = providers.try_endpoint(provider, actor=actor(request), **given)
            return Response(TrialCallSerializer(made).data)
        return Response(ConnectionSerializer(providers.refresh_models(provider)).data)


@extend_schema_view(list=extend_schema(parameters=[NameFilter]))
class ArmViewSet(RegistryViewSet):
    """A model with its settings."""

    queryset = Arm.objects.all()
    serializer_class = ArmSerializer

    def create(self, request: Request) -> Response:
        made = arms.create_arm(actor=actor(request), **checked(ArmSerializer, request.data))
        return self.respond_with(made, created=True)

    @extend_schema(responses={200: ArmSerializer, 201: ArmSerializer})
    def partial_update(self, request: Request, pk: int) -> Response:
        """Edit a model. One that has been used stays as it is, and a new one is made (201)."""
        changes = checked(ArmSerializer, request.data, partial=True)
        arm = arms.edit_arm(self.get_object(), actor=actor(request), **changes)
        return self.respond_with(arm, created=arm.pk != pk)

    def destroy(self, request: Request, pk: int) -> Response:
        """Delete a model that was never used."""
        arms.delete_arm(self.get_object(), actor=actor(request))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=SpecSerializer, responses={200: ArmSerializer, 201: ArmSerializer})
    @action(detail=False, methods=["post"])
    def resolve(self, request: Request) -> Response:
        """Find the model for a name or for PROVIDER/MODEL, or make it and its provider (201)."""
        arm, created = specs.resolve(actor=actor(request), **checked(SpecSerializer, request.data))
        arms.show_in_lists([arm])
        return self.respond_with(arm, created=created)

    @extend_schema(request=SpecSerializer, responses=TrialSerializer)
    @action(detail=False, methods=["post"])
    def test(self, request: Request) -> Response:
        """Try streaming, usage, tools, images and schemas in a few paid calls. It adds no model."""
        from models_registry.wire import trial  # slow to import, and few requests need it

        given = checked(SpecSerializer, request.data)
        target = specs.target_for(actor=actor(request), **given)
        audit.record(actor(request), "arm.tested", given["spec"])
        return Response(TrialSerializer(trial.run(target)).data)

    @extend_schema(methods=["get"], responses=PriceSerializer(many=True))
    @extend_schema(methods=["post"], request=PriceSerializer, responses={201: PriceSerializer})
    @action(detail=True, methods=["get", "post"])
    def prices(self, request: Request, pk: int) -> Response:
        """A model's dated prices, in USD per million tokens, or for each call."""
        arm = self.get_object()
        if request.method != "POST":
            page = self.paginate_queryset(arm.prices.all())
            return self.get_paginated_response(PriceSerializer(page, many=True).data)
        price = prices.add_price(
            arm, actor=actor(request), **checked(PriceSerializer, request.data)
        )
        return Response(PriceSerializer(price).data, status.HTTP_201_CREATED)

    @action(detail=True, methods=["delete"], url_path="prices/<int:price_id>", url_name="price")
    def remove_price(self, request: Request, pk: int, price_id: int) -> Response:
        """Remove a price that was entered by mistake."""
        prices.remove_price(get_object_or_404(Price, arm=pk, pk=price_id), actor=actor(request))
        return Response(status=status.HTTP_204_NO_CONTENT)
