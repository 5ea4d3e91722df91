"""List prices were stored without the vendors' tiers for long prompts."""

from django.db import migrations

from models_registry import list_prices


def add_tiers(apps, schema_editor):
    prices = apps.get_model("models_registry", "Price").objects.exclude(source="")
    for price in list(prices.select_related("arm__provider").order_by("pk")):
        listed = list_prices.look_up(price.arm.provider.base_url, price.arm.model).price
        unchanged = listed and (listed["input"], listed["output"]) == (price.input, price.output)
        if unchanged and listed["tiers"]:
            price.delete()  # under a new id, so that standing verdicts are priced again
            price.tiers = listed["tiers"]
            price.save()


class Migration(migrations.Migration):
    dependencies = [("models_registry", "0006_headers_and_price_tiers")]

    operations = [migrations.RunPython(add_tiers, migrations.RunPython.noop)]
