import json
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from common.inputs import reference
from models_registry import arms, providers
from models_registry.models import Arm, Behaviour, Price, Provider
from models_registry.models.registry import MOST_TOKENS, behaviours_of
from models_registry.prices import RATES, current_prices


@extend_schema_field(
    {"oneOf": [{"type": "object", "additionalProperties": {"type": "string"}}, {"type": "string"}]}
)
class HeadersField(serializers.Field):
    """An object of names and values, or lines of `Name: value`. The service checks them."""

    def to_internal_value(self, data: Any) -> dict[str, str] | str:
        if not isinstance(data, dict | str):
            raise serializers.ValidationError("Give an object of header names and values.")
        return data


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "object"}]})
class TemplateField(serializers.CharField):
    """JSON, or its text. It is stored and shown as text."""

    def to_internal_value(self, data: Any) -> str:
        written = json.dumps(data, indent=2) if isinstance(data, dict | list) else data
        return super().to_internal_value(written)


class CodeField(serializers.SlugField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=64, help_text="A digest of a function's code.", **options)


class NameFilter(serializers.Serializer):
    name = serializers.CharField(required=False, help_text="Only the one with exactly this name.")


class ProviderSerializer(serializers.ModelSerializer):
    kind = serializers.ChoiceField(Provider.Kind.choices, default=Provider.Kind.OPENAI)
    api_key = serializers.CharField(
        write_only=True, required=False, allow_blank=True, allow_null=True
    )
    key_from_environment = serializers.BooleanField(
        write_only=True,
        required=False,
        help_text="Take the key from the usual variable in the server's environment.",
    )
    headers = HeadersField(
        write_only=True,
        required=False,
        allow_null=True,
        help_text="Extra headers for every call. They replace those stored, and are never shown.",
    )
    request_template = TemplateField(
        required=False,
        allow_blank=True,
        help_text=Provider._meta.get_field("request_template").help_text,
    )
    header_names = serializers.ListField(child=serializers.CharField(), read_only=True)
    has_key = serializers.BooleanField(source="sealed_key", read_only=True)

    class Meta:
        model = Provider
        fields = [
            "id", *providers.SETTINGS, "api_key", "key_from_environment", "has_key", "headers",
            "header_names",
        ]  # fmt: skip
        extra_kwargs: dict[str, dict[str, Any]] = {
            "name": {"validators": []},
            "base_url": {"required": True, "allow_blank": False},
        }

    def validate_kind(self, kind: str) -> str:
        if kind not in Provider.SERVER_KINDS:
            raise serializers.ValidationError(f"Choose from: {', '.join(Provider.SERVER_KINDS)}.")
        return kind


class ProviderChangeSerializer(ProviderSerializer):
    same_models = serializers.BooleanField(
        write_only=True,
        required=False,
        help_text="Confirms that a new address serves the same models as the old one.",
    )

    class Meta(ProviderSerializer.Meta):
        fields = [*ProviderSerializer.Meta.fields, "same_models"]


class OfferedModelSerializer(serializers.Serializer):
    name = serializers.CharField()
    max_tokens = serializers.IntegerField(allow_null=True)
    context_window = serializers.IntegerField(allow_null=True)


class TrialPromptSerializer(serializers.Serializer):
    """What to send, if the provider is an application."""

    prompt = serializers.CharField(required=False)
    metadata = serializers.DictField(required=False)
    model = serializers.CharField(required=False, allow_blank=True, help_text="Its label.")


class SentRequestSerializer(serializers.Serializer):
    url = serializers.CharField()
    header_names = serializers.ListField(child=serializers.CharField())
    body = serializers.JSONField()


class ReceivedReplySerializer(serializers.Serializer):
    status = serializers.IntegerField()
    content_type = serializers.CharField()
    body = serializers.CharField()


class ReadAnswerSerializer(serializers.Serializer):
    text = serializers.CharField()
    sources = serializers.ListField(child=serializers.DictField(child=serializers.CharField()))
    steps = serializers.ListField(child=serializers.DictField(child=serializers.CharField()))
    cost_usd = serializers.FloatField(allow_null=True)
    version = serializers.CharField()


class ConnectionSerializer(serializers.Serializer):
    ok = serializers.BooleanField()
    detail = serializers.CharField()
    models = OfferedModelSerializer(many=True)


class TrialCallSerializer(serializers.Serializer):
    ok = serializers.BooleanField()
    detail = serializers.CharField()
    request = SentRequestSerializer()
    reply = ReceivedReplySerializer(allow_null=True)
    read = ReadAnswerSerializer(allow_null=True)


class TierSerializer(serializers.ModelSerializer):
    """The rates for the whole of a call whose input is above so many tokens."""

    above = serializers.IntegerField(min_value=1, max_value=MOST_TOKENS)

    class Meta:
        model = Price
        fields = ["above", *RATES]


class PriceSerializer(serializers.ModelSerializer):
    tiers = TierSerializer(many=True, required=False)

    class Meta:
        model = Price
        fields = ["id", *RATES, "per_call", "tiers", "effective_from", "source"]
        # They are needed unless there is `per_call`, which the service checks.
        extra_kwargs = {"input": {"required": False}, "output": {"required": False}}


class ArmListSerializer(serializers.ListSerializer):
    def to_representation(self, data: Any) -> list[Any]:
        self.prices = current_prices([arm.pk for arm in data])
        self.behaviours = behaviours_of([arm.pk for arm in data])
        return super().to_representation(data)


class ArmSerializer(serializers.ModelSerializer):
    provider = reference(Provider.objects.all())
    price = serializers.SerializerMethodField(help_text="The one in force; null if unpriced.")
    behaviour = serializers.SerializerMethodField(help_text="Whether it still answers as it did.")

    class Meta:
        model = Arm
        fields = ["id", *arms.SETTINGS, "simulated", "price", "behaviour"]
        list_serializer_class = ArmListSerializer
        extra_kwargs: dict[str, dict[str, Any]] = {
            "name": {"validators": [], "required": False},
            "system_prompt": {"trim_whitespace": False},
        }

    @extend_schema_field(PriceSerializer(allow_null=True))
    def get_price(self, arm: Arm) -> dict[str, Any] | None:
        prices = (
            self.parent.prices
            if isinstance(self.parent, ArmListSerializer)
            else current_prices([arm.pk])
        )
        return PriceSerializer(prices[arm.pk]).data if arm.pk in prices else None

    @extend_schema_field(serializers.ChoiceField(Behaviour.values))
    def get_behaviour(self, arm: Arm) -> str:
        if isinstance(self.parent, ArmListSerializer):
            return self.parent.behaviours[arm.pk]
        return arm.behaviour

    def to_representation(self, arm: Arm) -> dict[str, Any]:
        return super().to_representation(arm) | {"max_tokens": arm.budget}


class SpecSerializer(serializers.Serializer):
    spec = serializers.CharField(
        max_length=701,
        help_text="One of your models, PROVIDER/MODEL, an address or FILE.py:FUNCTION.",
    )
    is_function = serializers.BooleanField(
        required=False, help_text="`spec` names a function, though perhaps no file."
    )
    system_prompt = serializers.CharField(
        required=False, allow_blank=True, allow_null=True, trim_whitespace=False
    )
    api_key = serializers.CharField(required=False, allow_blank=True)
    base_url = serializers.CharField(required=False, allow_blank=True)
    headers = HeadersField(required=False)
    name = serializers.CharField(required=False, max_length=200, help_text="For a new model.")
    temperature = serializers.FloatField(required=False)
    reasoning = serializers.CharField(required=False)
    max_tokens = serializers.IntegerField(required=False)
    vision = serializers.BooleanField(default=None, allow_null=True)
    tools = serializers.BooleanField(default=None, allow_null=True)
    version = serializers.CharField(required=False, help_text="An application's label.")
    request_template = TemplateField(required=False)
    answer_path = serializers.CharField(required=False)
    max_concurrency = serializers.IntegerField(required=False, help_text="An application's.")
    timeout = serializers.IntegerField(required=False, help_text="An application's, in seconds.")
    price = serializers.DictField(
        child=serializers.FloatField(), required=False, help_text="Added unless it is in force."
    )

    def validate_price(self, price: dict[str, float]) -> dict[str, float]:
        rates = (*RATES, "per_call")
        if price.keys() - set(rates) or not (
            "per_call" in price or {"input", "output"} <= {*price}
        ):
            raise serializers.ValidationError(
                f"Give input and output, or per_call. It takes: {', '.join(rates)}."
            )
        return price


class CheckSerializer(serializers.Serializer):
    name = serializers.CharField()
    status = serializers.ChoiceField(["ok", "failed", "skipped"])
    detail = serializers.CharField()


class TrialSerializer(serializers.Serializer):
    ok = serializers.BooleanField()
    checks = CheckSerializer(many=True)
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
