"""Earlier releases went on counting a set's purged prompts."""

from django.db import migrations
from django.db.models import Sum


def recount(apps, schema_editor):
    sets = apps.get_model("replay_sets", "ReplaySet").objects.filter(prompts__purged=True)
    for replay_set in sets.distinct():
        left = replay_set.prompts.filter(purged=False)
        replay_set.prompt_count = left.count()
        replay_set.report["reached"] = dict(left.values_list("category").annotate(Sum("count")))
        replay_set.save(update_fields=["prompt_count", "report"])


class Migration(migrations.Migration):
    dependencies = [("replay_sets", "0003_prompt_tool_choice")]

    operations = [migrations.RunPython(recount, migrations.RunPython.noop)]
