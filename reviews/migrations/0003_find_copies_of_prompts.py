import django.contrib.postgres.indexes
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('reviews', '0002_evaluation_graded'),
    ]

    operations = [
        migrations.AddIndex(
            model_name='prompt',
            index=django.contrib.postgres.indexes.HashIndex(fields=['key'], name='prompt_by_key'),
        ),
        migrations.AddIndex(
            model_name='prompt',
            index=models.Index(fields=['size'], name='prompt_by_size'),
        ),
    ]
