from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('reviews', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='evaluation',
            name='graded',
            field=models.PositiveIntegerField(default=0, help_text='The first positions, whose answers all have their grades.'),
        ),
    ]
