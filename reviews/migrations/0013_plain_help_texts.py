import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('reviews', '0012_check_constraints'),
    ]

    operations = [
        migrations.AlterField(
            model_name='acceptancerules',
            name='endpoint_token',
            field=models.TextField(blank=True, help_text='Encrypted.'),
        ),
        migrations.AlterField(
            model_name='assignment',
            name='contest',
            field=models.ForeignKey(db_index=False, help_text="The contest it was handed out for. An attention check may use another's pair.", on_delete=django.db.models.deletion.CASCADE, related_name='+', to='reviews.contest'),
        ),
        migrations.AlterField(
            model_name='assignment',
            name='expires_at',
            field=models.DateTimeField(help_text='When the lease lapses or, once voted on or skipped, when it ended.'),
        ),
        migrations.AlterField(
            model_name='evaluation',
            name='answers_total',
            field=models.PositiveIntegerField(default=0, help_text='The answers asked for so far.'),
        ),
        migrations.AlterField(
            model_name='evaluation',
            name='challenger_count',
            field=models.PositiveSmallIntegerField(default=1, help_text='The allowed chance of a wrong verdict is split among them.'),
        ),
        migrations.AlterField(
            model_name='evaluation',
            name='graded',
            field=models.PositiveIntegerField(default=0, help_text='The answers at the positions before this one are all graded.'),
        ),
        migrations.AlterField(
            model_name='evaluation',
            name='guidelines',
            field=models.TextField(blank=True, help_text="A copy of the workload's, made at the start."),
        ),
        migrations.AlterField(
            model_name='evaluation',
            name='prompt_count',
            field=models.PositiveIntegerField(default=0, help_text='Includes prompts added after the start.'),
        ),
        migrations.AlterField(
            model_name='frozenrules',
            name='score_every_arm',
            field=models.BooleanField(db_default=False, default=False, help_text='An admin asked to score the answers of eliminated arms too.'),
        ),
        migrations.AlterField(
            model_name='grade',
            name='awaiting',
            field=models.BooleanField(default=False, help_text='The rubric or the endpoint has yet to score it.'),
        ),
        migrations.AlterField(
            model_name='order',
            name='deadlines',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.IntegerField(), default=list, help_text='For each batch, the block after its last. On a small set, the statistics aim to decide before then.', size=None),
        ),
        migrations.AlterField(
            model_name='pair',
            name='challenger_length',
            field=models.PositiveIntegerField(default=0, help_text='In characters. Set only if the pair is to be compared.'),
        ),
        migrations.AlterField(
            model_name='pair',
            name='human_score',
            field=models.FloatField(help_text='From the first vote, or set without one if an answer is missing.', null=True),
        ),
        migrations.AlterField(
            model_name='pair',
            name='judge_score',
            field=models.FloatField(help_text='The mean over both orders. Null without a readable reply.', null=True),
        ),
        migrations.AlterField(
            model_name='vote',
            name='guessed_right',
            field=models.BooleanField(help_text="Whether the reviewer, if asked, could tell the challenger's answer.", null=True),
        ),
        migrations.AlterField(
            model_name='vote',
            name='passed',
            field=models.BooleanField(help_text='Set only for an attention check.', null=True),
        ),
    ]
