import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [('judging', '0005_let_go_of_hub_tables')]

    operations = [
        migrations.RenameField('verdict', 'held', 'awaits_admin'),
        migrations.RenameField('verdict', 'reached', 'scored_until'),
        migrations.RenameModel('NewScore', 'RefreshRequest'),
        migrations.AlterField(
            model_name='refreshrequest',
            name='contest',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='refresh_requests', to='reviews.contest'),
        ),
        migrations.AlterField(
            model_name='verdict',
            name='scored_until',
            field=models.PositiveIntegerField(default=0, help_text='The positions before this one are all scored.'),
        ),
    ]
