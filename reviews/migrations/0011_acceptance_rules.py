from django.db import migrations


class Migration(migrations.Migration):

    dependencies = [
        ('reviews', '0010_plain_names'),
    ]

    operations = [
        migrations.RenameModel(old_name='Rules', new_name='AcceptanceRules'),
    ]
