from django.db import migrations, models


def grade_afresh(apps, schema_editor):
    """Grades are shared under one version of the rules, and the old detector misread answers.

    A copy of the rules in force has later evaluations grade those answers again.
    """
    Rules = apps.get_model('reviews', 'Rules')
    for rules in list(Rules.objects.order_by('workload', '-pk').distinct('workload')):
        if rules.grades.filter(refusal=True).exists():
            rules.pk = None
            rules.save(force_insert=True)


class Migration(migrations.Migration):

    dependencies = [
        ('reviews', '0004_traffic_and_category_votes'),
    ]

    operations = [
        migrations.AddField(
            model_name='frozenrules',
            name='score_every_arm',
            field=models.BooleanField(db_default=False, default=False, help_text='Even those whose contest is over.'),
        ),
        migrations.AddField(
            model_name='rules',
            name='detect_refusals',
            field=models.BooleanField(db_default=True, default=True),
        ),
        migrations.RunPython(grade_afresh, migrations.RunPython.noop),
    ]
