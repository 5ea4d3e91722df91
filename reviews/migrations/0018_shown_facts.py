import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('reviews', '0017_stand_in_runs_and_stated_costs'),
    ]

    operations = [
        # Evaluations that exist keep the judge's prompt that they began with.
        migrations.AddField(
            model_name='evaluation',
            name='judge_sees_facts',
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name='evaluation',
            name='judge_sees_facts',
            field=models.BooleanField(default=True, help_text='False if it began when the judge was shown only the conversation and answers.'),
        ),
        migrations.AddField(
            model_name='evaluation',
            name='shown_metadata',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.CharField(max_length=200), default=list, help_text="A copy of the workload's, made at the start. The judge goes by this one.", size=None),
        ),
        migrations.AddField(
            model_name='workload',
            name='shown_metadata',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.CharField(max_length=200), blank=True, default=list, help_text="The names in a prompt's metadata that reviewers and the judge see.", size=None, verbose_name='metadata to show'),
        ),
    ]
