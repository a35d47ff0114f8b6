from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0011_link_holder_and_former_addresses"),
    ]

    operations = [
        migrations.AddField(
            model_name="enrollment",
            name="account_is_stale",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="enrollment",
            name="removing_passage",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name="erasurereceipt",
            name="deleted_at",
            field=models.DateTimeField(help_text="When the last row was deleted.", null=True),
        ),
        migrations.AddField(
            model_name="erasurereceipt",
            name="leased_until",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="rightsrequest",
            name="leased_until",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="rightsrequest",
            name="removed_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AlterField(
            model_name="erasurereceipt",
            name="finished_at",
            field=models.DateTimeField(
                db_index=True, help_text="When the database's files had been wiped too.", null=True
            ),
        ),
    ]
