import replay_sets.models.sets
from django.db import migrations


class Migration(migrations.Migration):

    dependencies = [
        ('replay_sets', '0004_recount_purged_sets'),
    ]

    operations = [
        migrations.AddField(
            model_name='prompt',
            name='metadata',
            field=replay_sets.models.sets.OrderedJSONField(default=dict, help_text="The file's other columns, by name."),
        ),
    ]
