import uuid

import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import assessments.models.assessment
import assessments.models.rubric


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("proxy", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("email", models.EmailField(max_length=254, unique=True)),
                ("name", models.CharField(blank=True, max_length=200)),
                (
                    "role",
                    models.CharField(
                        choices=[("admin", "Admin"), ("reviewer", "Reviewer")],
                        default="reviewer",
                        max_length=20,
                    ),
                ),
                ("is_active", models.BooleanField(default=True, verbose_name="may sign in")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "verbose_name": "staff member",
                "ordering": ["email"],
            },
        ),
        migrations.CreateModel(
            name="Enrollment",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("email", models.EmailField(max_length=254)),
                (
                    "link_hash",
                    models.CharField(editable=False, max_length=64, null=True, unique=True),
                ),
                ("link_encrypted", models.TextField(blank=True, editable=False)),
                ("link_copied_at", models.DateTimeField(editable=False, null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("invited", "Invited"),
                            ("consented", "Consented"),
                            ("started", "Started"),
                            ("submitted", "Submitted"),
                            ("reviewed", "Reviewed"),
                            ("declined", "Declined"),
                            ("withdrawn", "Withdrawn"),
                            ("expired", "Expired"),
                            ("erased", "Erased"),
                        ],
                        db_index=True,
                        default="invited",
                        max_length=20,
                    ),
                ),
                (
                    "state_before_withdrawal",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("invited", "Invited"),
                            ("consented", "Consented"),
                            ("started", "Started"),
                            ("submitted", "Submitted"),
                            ("reviewed", "Reviewed"),
                            ("declined", "Declined"),
                            ("withdrawn", "Withdrawn"),
                            ("expired", "Expired"),
                            ("erased", "Erased"),
                        ],
                        max_length=20,
                    ),
                ),
                ("recorded", models.BooleanField(default=True)),
                ("invited_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("consented_at", models.DateTimeField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("submitted_at", models.DateTimeField(null=True)),
                ("reviewed_at", models.DateTimeField(null=True)),
                ("declined_at", models.DateTimeField(null=True)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                ("expired_at", models.DateTimeField(null=True)),
                ("erased_at", models.DateTimeField(null=True)),
                ("last_active_at", models.DateTimeField(null=True)),
                ("invitation_expires_at", models.DateTimeField()),
                ("deadline", models.DateTimeField(null=True)),
                ("extra_minutes", models.PositiveIntegerField(default=0)),
                ("outage_minutes", models.PositiveIntegerField(default=0)),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "budget_micros",
                    models.BigIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000000000000),
                        ],
                    ),
                ),
                (
                    "budget_tokens",
                    models.BigIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000000000000),
                        ],
                    ),
                ),
                (
                    "requests_per_minute",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                    ),
                ),
                (
                    "max_concurrent",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                    ),
                ),
                ("allowed_models", models.JSONField(blank=True, null=True)),
                (
                    "decision",
                    models.CharField(
                        blank=True,
                        choices=[("advance", "Advance"), ("do_not_advance", "Do not advance")],
                        max_length=20,
                    ),
                ),
                ("decision_note", models.TextField(blank=True)),
                ("decided_on", models.DateField(null=True)),
                ("legal_hold", models.BooleanField(default=False)),
                ("legal_hold_reason", models.CharField(blank=True, max_length=500)),
                ("restricted_at", models.DateTimeField(null=True)),
                ("content_erased_at", models.DateTimeField(null=True)),
                (
                    "account",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="enrollment",
                        to="proxy.account",
                    ),
                ),
                (
                    "decided_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "reviewers",
                    models.ManyToManyField(
                        blank=True, related_name="assigned_enrollments", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "verbose_name": "candidate",
                "ordering": ["invited_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Assessment",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("slug", models.SlugField(max_length=100, unique=True)),
                ("title", models.CharField(max_length=200)),
                ("brief", models.TextField(blank=True, max_length=200000)),
                (
                    "starter_url",
                    models.URLField(blank=True, max_length=500, verbose_name="starter repository"),
                ),
                ("rubric", models.JSONField(default=assessments.models.rubric.default_rubric)),
                ("blind_review", models.BooleanField(default=False)),
                (
                    "invitation_days",
                    models.PositiveIntegerField(
                        default=14,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3650),
                        ],
                    ),
                ),
                (
                    "duration_minutes",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(525600),
                        ],
                    ),
                ),
                ("allow_unrecorded", models.BooleanField(default=True)),
                (
                    "allowed_models",
                    models.JSONField(default=assessments.models.assessment.any_model),
                ),
                ("model_aliases", models.JSONField(blank=True, default=dict)),
                ("allow_web_search", models.BooleanField(default=True)),
                (
                    "budget_micros",
                    models.BigIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000000000000),
                        ],
                    ),
                ),
                (
                    "budget_tokens",
                    models.BigIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000000000000),
                        ],
                    ),
                ),
                (
                    "requests_per_minute",
                    models.PositiveIntegerField(
                        blank=True,
                        default=600,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                    ),
                ),
                (
                    "max_concurrent",
                    models.PositiveIntegerField(
                        blank=True,
                        default=32,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                    ),
                ),
                ("model_analysis", models.BooleanField(default=False)),
                (
                    "analysis_budget_micros",
                    models.BigIntegerField(
                        blank=True,
                        default=2000000,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000000000000),
                        ],
                    ),
                ),
                (
                    "retention_days",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                    ),
                ),
                (
                    "record_retention_days",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                    ),
                ),
                (
                    "minimum_retention_days",
                    models.PositiveIntegerField(
                        default=0,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                    ),
                ),
                ("is_sample", models.BooleanField(default=False, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "reviewers",
                    models.ManyToManyField(
                        blank=True, related_name="assessments", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "upstreams",
                    models.ManyToManyField(related_name="assessments", to="proxy.upstream"),
                ),
            ],
            options={
                "ordering": ["-created_at"],
            },
        ),
        migrations.CreateModel(
            name="ModelCall",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("summary", "Summary"),
                            ("ask", "Ask"),
                            ("judge", "Judge"),
                            ("assistant", "Assistant"),
                            ("embedding", "Embedding"),
                        ],
                        max_length=20,
                    ),
                ),
                ("upstream_name", models.CharField(max_length=100, verbose_name="provider")),
                ("model", models.CharField(max_length=200)),
                ("prompt_name", models.CharField(blank=True, max_length=100)),
                ("prompt_version", models.PositiveIntegerField(default=0)),
                ("prompt_sha256", models.CharField(blank=True, max_length=64)),
                ("budget", models.CharField(db_index=True, max_length=200)),
                (
                    "outcome",
                    models.CharField(
                        choices=[("pending", "Pending"), ("ok", "OK"), ("failed", "Failed")],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("error", models.CharField(blank=True, max_length=500)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("cost_micros", models.PositiveBigIntegerField(null=True)),
                ("input_sha256", models.CharField(blank=True, db_index=True, max_length=64)),
                ("reply", models.TextField(blank=True)),
                (
                    "started_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("finished_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Organisation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200)),
                (
                    "contact_email",
                    models.EmailField(
                        blank=True,
                        help_text="Where candidates write about the assessment or their data.",
                        max_length=254,
                    ),
                ),
                (
                    "lawful_basis",
                    models.CharField(
                        choices=[
                            ("consent", "your consent"),
                            ("contract", "steps taken at your request before a possible contract"),
                            ("interests", "our legitimate interest in assessing applicants"),
                        ],
                        default="consent",
                        max_length=20,
                    ),
                ),
                (
                    "transfers",
                    models.TextField(
                        blank=True,
                        help_text="For the notice: countries that the data goes to, and the safeguards used.",
                        max_length=2000,
                    ),
                ),
                (
                    "retention_days",
                    models.PositiveIntegerField(
                        default=180,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                        verbose_name="days to keep content",
                    ),
                ),
                (
                    "record_retention_days",
                    models.PositiveIntegerField(
                        default=365,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                        verbose_name="days to keep the hiring record",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Uptime",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("began_at", models.DateTimeField(db_index=True)),
                ("seen_at", models.DateTimeField()),
            ],
            options={
                "ordering": ["began_at"],
            },
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("url", models.CharField(max_length=500, verbose_name="URL")),
                ("description", models.CharField(blank=True, max_length=200)),
                ("events", models.JSONField(blank=True, default=list)),
                ("is_active", models.BooleanField(default=True, verbose_name="active")),
                ("secret_encrypted", models.TextField(editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="Analysis",
            fields=[
                (
                    "enrollment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="analysis",
                        serialize=False,
                        to="assessments.enrollment",
                    ),
                ),
                ("requested_at", models.DateTimeField(db_index=True, null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("turn_count", models.PositiveIntegerField(default=0)),
                ("stretch_ends", models.JSONField(default=list)),
                ("dropped", models.JSONField(default=dict)),
                ("model", models.CharField(blank=True, max_length=200)),
            ],
            options={
                "verbose_name_plural": "analyses",
            },
        ),
        migrations.CreateModel(
            name="Derivation",
            fields=[
                (
                    "enrollment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="derivation",
                        serialize=False,
                        to="assessments.enrollment",
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=0)),
                ("parser_version", models.PositiveSmallIntegerField(default=0)),
                ("state", models.BinaryField(default=b"")),
                ("awaiting", models.JSONField(default=list)),
                ("rebuild_after", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Summary",
            fields=[
                (
                    "enrollment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="summary",
                        serialize=False,
                        to="assessments.enrollment",
                    ),
                ),
                ("exchanges", models.PositiveIntegerField(default=0)),
                ("errors", models.PositiveIntegerField(default=0)),
                ("average_prompt_length", models.PositiveIntegerField(default=0)),
                ("average_response_time_ms", models.PositiveIntegerField(default=0)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("cached_input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("cost_micros", models.PositiveBigIntegerField(default=0)),
                ("unpriced_exchanges", models.PositiveIntegerField(default=0)),
                ("model_names", models.JSONField(default=list)),
                ("tools", models.JSONField(default=list)),
                ("active_seconds", models.PositiveIntegerField(default=0)),
                ("first_exchange_at", models.DateTimeField(null=True)),
                ("last_exchange_at", models.DateTimeField(db_index=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("label", models.CharField(blank=True, max_length=100)),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="api_tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
        ),
        migrations.CreateModel(
            name="StarterArchive",
            fields=[
                (
                    "assessment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="starter_archive",
                        serialize=False,
                        to="assessments.assessment",
                    ),
                ),
                ("file_name", models.CharField(max_length=200)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name="enrollment",
            name="assessment",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="enrollments",
                to="assessments.assessment",
            ),
        ),
        migrations.CreateModel(
            name="AssistantMessage",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("asked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                ("question", models.TextField(blank=True)),
                ("reply", models.TextField(blank=True)),
                ("sources", models.JSONField(default=list)),
                (
                    "guard",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("irrelevant", "Off topic"),
                            ("personal-info", "Personal information"),
                            ("manipulation", "Manipulation"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "fallback",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("no-consent", "No notice in force"),
                            ("no-model", "No model assigned"),
                            ("unnamed-provider", "Provider not in their notice"),
                            ("budget", "Budget spent"),
                            ("model-failed", "Model failed"),
                        ],
                        max_length=20,
                    ),
                ),
                ("unanswered", models.BooleanField(default=False)),
                ("cost_micros", models.PositiveBigIntegerField(default=0)),
                ("tokens", models.PositiveBigIntegerField(default=0)),
                (
                    "enrollment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assistant_messages",
                        to="assessments.enrollment",
                    ),
                ),
            ],
            options={
                "ordering": ["asked_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "channel",
                    models.CharField(
                        choices=[
                            ("page", "Page"),
                            ("api", "API"),
                            ("candidate", "Candidate"),
                            ("system", "System"),
                        ],
                        max_length=20,
                    ),
                ),
                ("action", models.CharField(db_index=True, max_length=50)),
                ("detail", models.CharField(blank=True, max_length=300)),
                (
                    "enrollment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="audit_entries",
                        to="assessments.enrollment",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "audit entries",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="CandidateNote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("turn_id", models.UUIDField()),
                ("text", models.TextField(max_length=2000)),
                ("written_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "enrollment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="candidate_notes",
                        to="assessments.enrollment",
                    ),
                ),
            ],
            options={
                "ordering": ["written_at"],
            },
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("turn_id", models.UUIDField()),
                ("text", models.TextField(max_length=5000)),
                ("written_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="comments",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "enrollment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comments",
                        to="assessments.enrollment",
                    ),
                ),
            ],
            options={
                "ordering": ["written_at"],
            },
        ),
        migrations.CreateModel(
            name="Consent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("notice_version", models.PositiveSmallIntegerField()),
                ("notice_text", models.TextField()),
                ("notice_sha256", models.CharField(max_length=64)),
                ("terms", models.JSONField()),
                ("recorded", models.BooleanField()),
                ("link_was_copied", models.BooleanField()),
                ("accepted_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "enrollment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="consents",
                        to="assessments.enrollment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                ("category", models.CharField(default="general", max_length=50)),
                (
                    "audience",
                    models.CharField(
                        choices=[("staff", "Staff only"), ("candidates", "Candidates and staff")],
                        default="staff",
                        max_length=20,
                    ),
                ),
                (
                    "format",
                    models.CharField(
                        choices=[("markdown", "Markdown"), ("pdf", "PDF")],
                        default="markdown",
                        max_length=20,
                    ),
                ),
                ("text", models.TextField(max_length=500000)),
                ("preload", models.BooleanField(default=False)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "assessment",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="documents",
                        to="assessments.assessment",
                    ),
                ),
            ],
            options={
                "ordering": ["category", "title", "id"],
            },
        ),
        migrations.CreateModel(
            name="ErasureReceipt",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "scope",
                    models.CharField(
                        choices=[("content", "Content"), ("record", "Content and hiring record")],
                        max_length=20,
                    ),
                ),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("schedule", "The period ended"),
                            ("withdrawal", "Withdrawal"),
                            ("request", "On request"),
                            ("admin", "By an admin"),
                        ],
                        max_length=20,
                    ),
                ),
                ("counts", models.JSONField(null=True)),
                ("begun_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "enrollment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="erasure_receipts",
                        to="assessments.enrollment",
                    ),
                ),
            ],
            options={
                "ordering": ["-begun_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Judgement",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("task", models.TextField()),
                ("rubric", models.TextField(blank=True)),
                ("screening", models.BooleanField(default=True)),
                ("patch_room", models.PositiveIntegerField()),
                ("estimate_micros", models.BigIntegerField(null=True)),
                ("estimate_tokens", models.BigIntegerField()),
                ("expected_comparisons", models.PositiveIntegerField()),
                ("cap_micros", models.BigIntegerField()),
                ("cap_tokens", models.BigIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="running",
                        max_length=20,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("rounds_drawn", models.PositiveSmallIntegerField(default=0)),
                ("playoff_drawn", models.BooleanField(default=False)),
                ("revision", models.PositiveIntegerField(default=0)),
                ("leased_until", models.DateTimeField(null=True)),
                ("reasoning", models.TextField(blank=True)),
                ("reasoning_covers", models.JSONField(default=list)),
                ("reasoning_problem", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "assessment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="judgements",
                        to="assessments.assessment",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-created_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="JudgeEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=200)),
                ("posted_diff", models.BinaryField(default=b"")),
                ("posted_files", models.JSONField(default=dict)),
                ("digest", models.CharField(max_length=64)),
                ("solution", models.PositiveIntegerField()),
                ("set_aside", models.TextField(blank=True)),
                ("flags", models.JSONField(default=list)),
                ("cuts", models.JSONField(default=list)),
                ("placed", models.BooleanField(default=False)),
                (
                    "enrollment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="judge_entries",
                        to="assessments.enrollment",
                    ),
                ),
                (
                    "judgement",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="assessments.judgement",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "judge entries",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Comparison",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("leased_until", models.DateTimeField(null=True)),
                (
                    "choice",
                    models.CharField(
                        blank=True,
                        choices=[("A", "First"), ("B", "Second"), ("-", "None")],
                        max_length=1,
                    ),
                ),
                ("reflection", models.JSONField(default=dict)),
                ("tools_used", models.JSONField(default=list)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("prompt_version", models.PositiveIntegerField(default=0)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "first",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.judgeentry",
                    ),
                ),
                (
                    "second",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.judgeentry",
                    ),
                ),
                (
                    "judgement",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comparisons",
                        to="assessments.judgement",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mail",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="next attempt"
                    ),
                ),
                ("last_error", models.TextField(blank=True)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("sent_at", models.DateTimeField(null=True)),
                ("kind", models.CharField(max_length=40)),
                ("recipient", models.EmailField(max_length=254)),
                ("subject", models.CharField(max_length=300)),
                ("text", models.TextField()),
                ("link_encrypted", models.TextField(blank=True)),
                ("once", models.CharField(blank=True, max_length=200)),
                (
                    "enrollment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mails",
                        to="assessments.enrollment",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "mail",
                "ordering": ["-created_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="ModelCallSubject",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "call",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="subjects",
                        to="assessments.modelcall",
                    ),
                ),
                (
                    "enrollment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="model_calls",
                        to="assessments.enrollment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ModelRole",
            fields=[
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("summary", "Summary"),
                            ("ask", "Ask"),
                            ("judge", "Judge"),
                            ("assistant", "Assistant"),
                            ("embedding", "Embedding"),
                        ],
                        max_length=20,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                (
                    "context_tokens",
                    models.PositiveIntegerField(
                        default=32000,
                        validators=[
                            django.core.validators.MinValueValidator(4000),
                            django.core.validators.MaxValueValidator(2000000),
                        ],
                    ),
                ),
                (
                    "upstream",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="model_roles",
                        to="proxy.upstream",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Observation",
            fields=[
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("explicit", "Explicit"),
                            ("deductive", "Deductive"),
                            ("narrative", "Narrative"),
                            ("evidence_for", "Evidence For"),
                            ("evidence_against", "Evidence Against"),
                        ],
                        max_length=20,
                    ),
                ),
                ("position", models.PositiveIntegerField(default=0)),
                ("text", models.TextField()),
                ("turn_ids", models.JSONField()),
                (
                    "actor",
                    models.CharField(
                        blank=True,
                        choices=[("person", "Candidate"), ("agent", "Their agent")],
                        max_length=20,
                    ),
                ),
                ("quote", models.TextField(blank=True)),
                ("premise_ids", models.JSONField(default=list)),
                ("criterion", models.CharField(blank=True, max_length=200)),
                ("model", models.CharField(max_length=200)),
                ("prompt_version", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "enrollment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="observations",
                        to="assessments.enrollment",
                    ),
                ),
            ],
            options={
                "ordering": ["position", "id"],
            },
        ),
        migrations.CreateModel(
            name="ObservationFlag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "enrollment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="observation_flags",
                        to="assessments.enrollment",
                    ),
                ),
                (
                    "observation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="flags",
                        to="assessments.observation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PassageVector",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sha256", models.CharField(db_index=True, max_length=64)),
                ("vector", models.BinaryField()),
                (
                    "assessment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.assessment",
                    ),
                ),
                (
                    "enrollment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="assessments.enrollment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PromptVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("version", models.PositiveIntegerField()),
                ("text", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "prompt",
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("thread", models.UUIDField(db_index=True, default=uuid.uuid4)),
                ("asked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("text", models.TextField()),
                ("queries", models.JSONField(default=list)),
                ("sessions_searched", models.PositiveIntegerField(default=0)),
                ("notes", models.JSONField(default=list)),
                ("answer", models.TextField(blank=True)),
                ("supported", models.BooleanField(default=False)),
                ("dropped_citations", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("prompt_version", models.PositiveIntegerField(default=0)),
                (
                    "asked_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "assessment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="assessments.assessment",
                    ),
                ),
                (
                    "concerns",
                    models.ManyToManyField(
                        related_name="questions_concerning", to="assessments.enrollment"
                    ),
                ),
                (
                    "enrollment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="assessments.enrollment",
                    ),
                ),
            ],
            options={
                "ordering": ["asked_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Excerpt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("turn", "Turn"),
                            ("observation", "Observation"),
                            ("submission", "Submission"),
                            ("document", "Document"),
                        ],
                        max_length=20,
                    ),
                ),
                ("label", models.TextField()),
                ("text", models.TextField()),
                ("turn_ids", models.JSONField(default=list)),
                ("quotes", models.JSONField(default=list)),
                (
                    "enrollment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="excerpts",
                        to="assessments.enrollment",
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="excerpts",
                        to="assessments.question",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="RightsRequest",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("erasure", "Erasure"),
                            ("passage", "Removal of a passage"),
                            ("correction", "Correction"),
                            ("review", "A second look at the decision"),
                        ],
                        max_length=20,
                    ),
                ),
                ("text", models.TextField(blank=True, max_length=5000)),
                ("passage_encrypted", models.TextField(blank=True, editable=False)),
                ("asked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField()),
                ("answer", models.TextField(blank=True, max_length=5000)),
                ("answered_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "answered_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "enrollment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rights_requests",
                        to="assessments.enrollment",
                    ),
                ),
            ],
            options={
                "ordering": ["due_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="Scorecard",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("ratings", models.JSONField(default=dict)),
                ("rubric", models.JSONField(default=list)),
                ("note", models.TextField(blank=True, max_length=5000)),
                ("score", models.FloatField(null=True)),
                ("submitted_at", models.DateTimeField(null=True)),
                ("revised_at", models.DateTimeField(null=True)),
                (
                    "enrollment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scorecards",
                        to="assessments.enrollment",
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="scorecards",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StaffLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("skips_password", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("version", models.PositiveSmallIntegerField()),
                ("diff", models.BinaryField()),
                ("reflection", models.JSONField(default=dict)),
                ("submitted_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("late", models.BooleanField(default=False)),
                ("origins", models.JSONField(default=list, editable=False)),
                ("origins_stamp", models.CharField(blank=True, editable=False, max_length=64)),
                (
                    "enrollment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="submissions",
                        to="assessments.enrollment",
                    ),
                ),
            ],
            options={
                "ordering": ["version"],
            },
        ),
        migrations.AddField(
            model_name="judgeentry",
            name="submission",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="assessments.submission",
            ),
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                ("sequence", models.PositiveIntegerField()),
                ("conversation", models.PositiveIntegerField(default=1)),
                ("at", models.DateTimeField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("prompt", "Prompt"),
                            ("context", "Context"),
                            ("answer", "Answer"),
                            ("reasoning", "Reasoning"),
                            ("edit", "Edit"),
                            ("command", "Command"),
                            ("local_command", "Local Command"),
                            ("tool_call", "Tool Call"),
                            ("tool_result", "Tool Result"),
                            ("side_call", "Side Call"),
                        ],
                        max_length=20,
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("label", models.CharField(blank=True, max_length=200)),
                (
                    "signal",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("correction", "Corrected mid-turn"),
                            ("refusal", "Refused by the candidate"),
                            ("interruption", "Interrupted the model"),
                            ("edited", "Edited an earlier prompt"),
                            ("regenerated", "Asked for another answer"),
                        ],
                        max_length=20,
                    ),
                ),
                ("unseen", models.BooleanField(default=False)),
                ("interim", models.BooleanField(default=False)),
                ("by_subagent", models.BooleanField(default=False)),
                ("prompt_id", models.UUIDField(null=True)),
                ("call_turn_id", models.UUIDField(null=True)),
                ("path", models.TextField(blank=True)),
                ("applied", models.BooleanField(null=True)),
                ("is_test", models.BooleanField(default=False)),
                ("passed", models.BooleanField(null=True)),
                ("parser_version", models.PositiveSmallIntegerField()),
                ("revision", models.PositiveIntegerField(default=0)),
                (
                    "enrollment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="assessments.enrollment",
                    ),
                ),
                (
                    "exchange",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="proxy.exchange",
                    ),
                ),
            ],
            options={
                "ordering": ["sequence"],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="next attempt"
                    ),
                ),
                ("last_error", models.TextField(blank=True)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("sent_at", models.DateTimeField(null=True)),
                ("event", models.CharField(max_length=60)),
                ("payload", models.JSONField()),
                ("response_status", models.PositiveSmallIntegerField(null=True)),
                (
                    "enrollment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="assessments.enrollment",
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="assessments.webhook",
                    ),
                ),
            ],
            options={
                "verbose_name": "webhook delivery",
                "verbose_name_plural": "webhook deliveries",
                "ordering": ["-created_at", "id"],
            },
        ),
        migrations.CreateModel(
            name="AssistantSettings",
            fields=[
                (
                    "assessment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="assistant_settings",
                        serialize=False,
                        to="assessments.assessment",
                    ),
                ),
                ("prompt", models.TextField(blank=True)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("api_key_encrypted", models.TextField(blank=True, editable=False)),
                (
                    "context_tokens",
                    models.PositiveIntegerField(
                        default=32000,
                        validators=[
                            django.core.validators.MinValueValidator(4000),
                            django.core.validators.MaxValueValidator(2000000),
                        ],
                    ),
                ),
                (
                    "budget_micros",
                    models.BigIntegerField(
                        default=1000000,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000000000000),
                        ],
                    ),
                ),
                (
                    "budget_tokens",
                    models.BigIntegerField(
                        default=1000000,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000000000000),
                        ],
                    ),
                ),
                (
                    "messages_per_minute",
                    models.PositiveIntegerField(
                        default=20,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                    ),
                ),
                (
                    "messages_per_day",
                    models.PositiveIntegerField(
                        default=300,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                    ),
                ),
                (
                    "upstream",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assistant_settings",
                        to="proxy.upstream",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "assistant settings",
            },
        ),
        migrations.AddConstraint(
            model_name="enrollment",
            constraint=models.UniqueConstraint(
                models.F("assessment"),
                django.db.models.functions.text.Lower("email"),
                condition=models.Q(("email", ""), _negated=True),
                name="one_enrollment_per_address",
            ),
        ),
        migrations.AddConstraint(
            model_name="candidatenote",
            constraint=models.UniqueConstraint(
                fields=("enrollment", "turn_id"), name="one_note_per_turn"
            ),
        ),
        migrations.AddConstraint(
            model_name="erasurereceipt",
            constraint=models.UniqueConstraint(
                fields=("enrollment", "scope"), name="one_erasure_of_each_scope"
            ),
        ),
        migrations.AddConstraint(
            model_name="comparison",
            constraint=models.UniqueConstraint(
                fields=("first", "second"), name="one_comparison_per_order"
            ),
        ),
        migrations.AddIndex(
            model_name="mail",
            index=models.Index(fields=["status", "due_at"], name="assessments_status_4de4a1_idx"),
        ),
        migrations.AddConstraint(
            model_name="mail",
            constraint=models.UniqueConstraint(
                condition=models.Q(("once", ""), _negated=True),
                fields=("once", "recipient"),
                name="mail_sent_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="observationflag",
            constraint=models.UniqueConstraint(
                fields=("observation", "author"), name="one_flag_per_reviewer"
            ),
        ),
        migrations.AddConstraint(
            model_name="promptversion",
            constraint=models.UniqueConstraint(
                fields=("name", "version"), name="one_text_per_prompt_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="scorecard",
            constraint=models.UniqueConstraint(
                fields=("enrollment", "reviewer"), name="one_scorecard_each"
            ),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(
                fields=("enrollment", "version"), name="one_of_each_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="judgeentry",
            constraint=models.UniqueConstraint(
                fields=("judgement", "key"), name="one_entry_per_key"
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                fields=["enrollment", "sequence"], name="assessments_enrollm_213361_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                fields=["enrollment", "kind", "sequence"], name="assessments_enrollm_a1b49e_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                fields=["enrollment", "revision"], name="assessments_enrollm_18a9de_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["status", "due_at"], name="assessments_status_13726e_idx"),
        ),
    ]
