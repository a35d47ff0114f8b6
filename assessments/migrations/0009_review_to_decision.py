import uuid
from statistics import fmean
from typing import Any

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import assessments.models.assessment

POINTS = {"weak": 1, "adequate": 2, "strong": 3}


def score_both_sides(apps: Any, schema_editor: Any) -> None:
    """Until now, the one criterion about the result had that as its key."""
    for card in apps.get_model("assessments", "Scorecard").objects.iterator():
        levels = {
            each["key"]: card.ratings.get(each["key"], {}).get("level") for each in card.rubric
        }
        points = {key: POINTS[level] for key, level in levels.items() if level in POINTS}
        result = points.pop("result", None)
        process = fmean(points.values()) if points else None
        type(card).objects.filter(pk=card.pk).update(result_score=result, process_score=process)


class Migration(migrations.Migration):
    dependencies = [
        ("assessments", "0008_allow_cursor_hooks"),
    ]

    operations = [
        migrations.CreateModel(
            name="Fingerprints",
            fields=[
                (
                    "enrollment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="fingerprints",
                        serialize=False,
                        to="assessments.enrollment",
                    ),
                ),
                ("version", models.PositiveSmallIntegerField()),
                ("hashes", models.BinaryField()),
                ("made_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        # An assessment that exists keeps the five questions that an empty list stands for.
        migrations.AddField(
            model_name="assessment",
            name="reflection_questions",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AlterField(
            model_name="assessment",
            name="reflection_questions",
            field=models.JSONField(
                blank=True, default=assessments.models.assessment.default_reflection
            ),
        ),
        migrations.AddField(
            model_name="assessment",
            name="required_scorecards",
            field=models.PositiveSmallIntegerField(
                default=1,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(20),
                ],
            ),
        ),
        migrations.AddField(
            model_name="scorecard",
            name="process_score",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="scorecard",
            name="result_score",
            field=models.FloatField(null=True),
        ),
        migrations.CreateModel(
            name="Feedback",
            fields=[
                (
                    "enrollment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="feedback",
                        serialize=False,
                        to="assessments.enrollment",
                    ),
                ),
                ("text", models.TextField(blank=True, max_length=5000)),
                ("released_at", models.DateTimeField(null=True)),
                (
                    "released_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="InterviewQuestion",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("about", models.CharField(blank=True, max_length=60)),
                ("text", models.TextField(max_length=5000)),
                ("answer", models.TextField(blank=True, max_length=5000)),
                ("written_at", models.DateTimeField(default=django.utils.timezone.now)),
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
                    "author",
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
                        related_name="interview_questions",
                        to="assessments.enrollment",
                    ),
                ),
            ],
            options={
                "ordering": ["written_at"],
            },
        ),
        migrations.CreateModel(
            name="LineComment",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("about", models.CharField(max_length=60)),
                ("text", models.TextField(max_length=5000)),
                ("written_at", models.DateTimeField(default=django.utils.timezone.now)),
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
                        related_name="line_comments",
                        to="assessments.enrollment",
                    ),
                ),
            ],
            options={
                "ordering": ["written_at"],
            },
        ),
        migrations.RunPython(score_both_sides, migrations.RunPython.noop),
    ]
