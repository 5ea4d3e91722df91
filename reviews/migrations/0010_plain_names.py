from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [('reviews', '0009_let_go_of_replay_sets')]

    operations = [
        migrations.RemoveIndex('pair', 'pair_for_review'),
        migrations.RenameField('pair', 'lead', 'for_human_review'),
        migrations.RenameField('contest', 'asked', 'paired_until'),
        migrations.AlterField(
            model_name='contest',
            name='paired_until',
            field=models.PositiveIntegerField(default=0, help_text='The positions before this one have a pair.'),
        ),
        migrations.AddIndex(
            model_name='pair',
            index=models.Index(condition=models.Q(('for_human_review', True), ('human_score__isnull', True), ('state', 'compared')), fields=['contest', 'position'], name='pair_for_review'),
        ),
    ]
