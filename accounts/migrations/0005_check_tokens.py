import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_answered_requests"),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="addresses",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(),
                default=list,
                help_text="Endpoints that it may send the prompts to.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="token",
            name="providers",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.BigIntegerField(),
                default=list,
                help_text="Those that it may use besides that of the workload's default.",
                size=None,
            ),
        ),
        migrations.AddField(
            model_name="token",
            name="spend_cap_usd",
            field=models.FloatField(help_text="For all its checks together.", null=True),
        ),
        migrations.AddField(
            model_name="token",
            name="workloads",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.BigIntegerField(), null=True, size=None
            ),
        ),
        migrations.AddConstraint(
            model_name="token",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("workloads__isnull", False), ("spend_cap_usd__isnull", False)),
                    models.Q(
                        models.Q(("workloads__isnull", False), _negated=True),
                        models.Q(("spend_cap_usd__isnull", False), _negated=True),
                    ),
                    _connector="OR",
                ),
                name="token_check_token_has_a_cap",
            ),
        ),
    ]
