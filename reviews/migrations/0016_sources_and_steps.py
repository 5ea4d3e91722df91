from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('reviews', '0015_notes_on_skips'),
    ]

    operations = [
        migrations.AddField(
            model_name='answer',
            name='sources',
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name='answer',
            name='steps',
            field=models.JSONField(default=list),
        ),
    ]
