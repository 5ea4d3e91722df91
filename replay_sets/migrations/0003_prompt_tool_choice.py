from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('replay_sets', '0002_check_constraints'),
    ]

    operations = [
        migrations.AddField(
            model_name='prompt',
            name='tool_choice',
            field=models.JSONField(help_text='Null where the model chooses for itself.', null=True),
        ),
    ]
