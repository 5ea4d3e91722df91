from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('models_registry', '0004_check_constraints'),
    ]

    operations = [
        migrations.AddConstraint(
            model_name='call',
            constraint=models.CheckConstraint(condition=models.Q(('outcome__in', ['ok', 'empty', 'refused', 'context_overflow', 'budget', 'error', ''])), name='call_outcome_is_a_choice'),
        ),
    ]
