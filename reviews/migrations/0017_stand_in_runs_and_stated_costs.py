import django.db.models.deletion
from django.db import migrations, models

# An uploaded answer is one call, should its arm be given a price for each.
COUNT_UPLOADS = "UPDATE reviews_answer SET calls_without_cost = 1 WHERE call_id IS NULL"


class Migration(migrations.Migration):

    dependencies = [
        ('reviews', '0016_sources_and_steps'),
    ]

    operations = [
        migrations.AddField(
            model_name='answer',
            name='calls_with_cost',
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name='answer',
            name='calls_without_cost',
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name='answer',
            name='cost_usd',
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name='run',
            name='stands_in_for',
            field=models.ForeignKey(help_text="An application's earlier run, until an answer shows if its version still holds.", null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='stood_in_for_by', to='reviews.run'),
        ),
        migrations.RunSQL(COUNT_UPLOADS, migrations.RunSQL.noop),
    ]
