import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Account",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "key_hash",
                    models.CharField(editable=False, max_length=64, null=True, unique=True),
                ),
                ("closed_reason", models.TextField(blank=True)),
                ("allowed_models", models.JSONField(default=list)),
                ("model_aliases", models.JSONField(default=dict)),
                ("allow_web_search", models.BooleanField(default=True)),
                ("budget_micros", models.BigIntegerField(null=True)),
                ("budget_tokens", models.BigIntegerField(null=True)),
                ("requests_per_minute", models.PositiveIntegerField(null=True)),
                ("max_concurrent", models.PositiveIntegerField(null=True)),
                ("deadline", models.DateTimeField(null=True)),
                ("erased_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="PriceOverride",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        help_text="A model name, or a glob.", max_length=200, unique=True
                    ),
                ),
                ("input_micros", models.PositiveBigIntegerField()),
                ("output_micros", models.PositiveBigIntegerField()),
                ("cache_read_micros", models.PositiveBigIntegerField(blank=True, null=True)),
                ("cache_write_micros", models.PositiveBigIntegerField(blank=True, null=True)),
                ("cache_write_1h_micros", models.PositiveBigIntegerField(blank=True, null=True)),
            ],
            options={
                "verbose_name": "price",
                "ordering": ["model"],
            },
        ),
        migrations.CreateModel(
            name="Upstream",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("openai", "OpenAI or compatible"),
                            ("anthropic", "Anthropic"),
                            ("gemini", "Gemini"),
                        ],
                        max_length=20,
                    ),
                ),
                ("base_url", models.CharField(max_length=500, verbose_name="base URL")),
                ("api_key_encrypted", models.TextField(blank=True, editable=False)),
                (
                    "served_models",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Model names or globs to send here. Only needed to choose between providers of the same kind; empty takes any model.",
                    ),
                ),
                ("is_demo", models.BooleanField(default=False, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "verbose_name": "provider",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Exchange",
            fields=[
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                ("upstream_name", models.CharField(blank=True, max_length=100)),
                ("protocol", models.CharField(max_length=20)),
                ("operation", models.CharField(default="generate", max_length=20)),
                ("path", models.TextField()),
                ("request_headers", models.JSONField(default=dict)),
                ("tool", models.CharField(blank=True, max_length=100)),
                ("streamed", models.BooleanField(default=False)),
                ("started_at", models.DateTimeField()),
                ("first_byte_ms", models.PositiveIntegerField(null=True)),
                ("response_time_ms", models.PositiveIntegerField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("completed", "Completed"),
                            ("provider_error", "Provider Error"),
                            ("upstream_failed", "Upstream Failed"),
                            ("client_closed", "Client Closed"),
                            ("interrupted", "Interrupted"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("status", models.PositiveSmallIntegerField(null=True)),
                ("response_content_type", models.CharField(blank=True, max_length=200)),
                ("error", models.TextField(blank=True)),
                ("model_requested", models.CharField(blank=True, max_length=200)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("preview", models.TextField(blank=True)),
                ("prompt_length", models.PositiveIntegerField(default=0)),
                ("text", models.TextField(blank=True)),
                ("tool_calls", models.JSONField(default=list)),
                ("input_tokens", models.PositiveBigIntegerField(null=True)),
                ("cached_input_tokens", models.PositiveBigIntegerField(null=True)),
                ("output_tokens", models.PositiveBigIntegerField(null=True)),
                ("usage_estimated", models.BooleanField(default=False)),
                ("cost_micros", models.PositiveBigIntegerField(null=True)),
                ("derived_version", models.PositiveSmallIntegerField(default=0)),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exchanges",
                        to="proxy.account",
                    ),
                ),
            ],
            options={
                "ordering": ["started_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Body",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "direction",
                    models.CharField(
                        choices=[("request", "Request"), ("response", "Response")], max_length=8
                    ),
                ),
                ("format_version", models.PositiveSmallIntegerField()),
                ("position", models.PositiveSmallIntegerField()),
                ("sketch", models.BinaryField()),
                ("size", models.PositiveBigIntegerField()),
                ("sha256", models.CharField(max_length=64)),
                ("crc32", models.PositiveBigIntegerField()),
                ("data", models.BinaryField()),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bodies",
                        to="proxy.account",
                    ),
                ),
                (
                    "base",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="proxy.body",
                    ),
                ),
                (
                    "exchange",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bodies",
                        to="proxy.exchange",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RemovedPassage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("passage_encrypted", models.TextField()),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="removed_passages",
                        to="proxy.account",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SetAsideEntry",
            fields=[
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                ("at", models.DateTimeField(auto_now_add=True)),
                ("reason", models.CharField(max_length=200)),
                ("header", models.BinaryField()),
                ("body", models.BinaryField()),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="set_aside_entries",
                        to="proxy.account",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="account",
            name="upstreams",
            field=models.ManyToManyField(related_name="accounts", to="proxy.upstream"),
        ),
        migrations.AddIndex(
            model_name="exchange",
            index=models.Index(
                fields=["account", "started_at"], name="proxy_excha_account_dfcf51_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="exchange",
            index=models.Index(
                fields=["derived_version", "account"], name="proxy_excha_derived_ae41a5_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="exchange",
            index=models.Index(
                condition=models.Q(("outcome", "pending")),
                fields=["started_at"],
                name="open_exchanges",
            ),
        ),
        migrations.AddIndex(
            model_name="body",
            index=models.Index(
                fields=["account", "direction", "id"], name="proxy_body_account_dba512_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="body",
            constraint=models.UniqueConstraint(
                fields=("exchange", "direction"), name="one_body_each_way"
            ),
        ),
    ]
