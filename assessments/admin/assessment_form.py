from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from assessments.admin.fields import (
    AliasesField,
    DollarsField,
    LinesField,
    QuestionsField,
    offer_reviewers,
)
from assessments.authoring import editing
from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment, default_reflection
from assessments.models.staff import User
from assessments.operations import budgets
from proxy.models import Upstream

SECTIONS = {
    "The task": ["title", "slug", "brief", "rules", "starter_url", "starter", "remove_starter"],
    "Time": ["invitation_days", "duration_minutes"],
    "Models and budget": [
        "upstreams",
        "allowed_models",
        "budget_micros",
        "budget_tokens",
        "spend_cap_micros",
    ],
    "Review": [
        "reviewers",
        "required_scorecards",
        "blind_review",
        "reflection_questions",
        "model_analysis",
        "analysis_budget_micros",
    ],
    "Privacy": [
        "record_workspace",
        "allow_cursor_hooks",
        "allow_unrecorded",
        "retention_days",
        "record_retention_days",
        "minimum_retention_days",
    ],
    "Rates and aliases": [
        "requests_per_minute",
        "max_concurrent",
        "allow_web_search",
        "model_aliases",
    ],
}


class AssessmentForm(forms.ModelForm[Assessment]):
    starter_url = forms.URLField(
        label="Starter repository", required=False, max_length=500, assume_scheme="https"
    )
    starter = forms.FileField(
        label="Starter archive",
        required=False,
        help_text=f"A zip, tar archive or git bundle of up to "
        f"{editing.MAX_STARTER_BYTES >> 20} MB, offered once the candidate starts.",
    )
    remove_starter = forms.BooleanField(required=False)
    upstreams = forms.ModelMultipleChoiceField(
        Upstream.objects.all(),
        label="Providers",
        widget=forms.CheckboxSelectMultiple,
        help_text="Named in the consent notice. Candidates who have already agreed are asked "
        "again before a new one gets their calls.",
    )
    allowed_models = LinesField(
        initial=["*"],
        help_text="Names or globs, one to a line; * allows any. Coding tools also make side calls "
        "to small models, so allow a family (claude-*) rather than one model.",
    )
    model_aliases = AliasesField(
        required=False,
        help_text="Lines such as: hermes-large = gpt-5. Cursor needs one, as it does not send its "
        "built-in models' names to another address.",
    )
    budget_micros = DollarsField(
        label="Budget in dollars", required=False, help_text="For each candidate. Empty: no limit."
    )
    spend_cap_micros = DollarsField(
        label="Cap on the whole assessment, in dollars",
        required=False,
        help_text="Admins are warned as it nears. At the cap nobody else can start, but those who "
        "are working carry on within their own budgets. Empty: no cap.",
    )
    analysis_budget_micros = DollarsField(
        label="Analysis budget in dollars",
        required=False,
        initial=Assessment._meta.get_field("analysis_budget_micros").default,
        help_text="What Hermes's own model calls may cost for each candidate.",
    )
    required_scorecards = forms.IntegerField(
        label="Scorecards before a decision",
        min_value=1,
        max_value=20,
        initial=1,
        required=False,
        help_text="Above 1, so many must be in first. An admin can override that with a reason.",
    )
    reflection_questions = QuestionsField(
        required=False,
        initial=default_reflection,
        help_text="Candidates are offered these when they submit. One to a line, and two or three "
        "are plenty. Empty asks five general ones.",
    )
    reviewers = forms.ModelMultipleChoiceField(
        User.objects.all(),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="They can read every candidate in this assessment.",
    )

    class Meta:
        model = Assessment
        fields: list[str] = []
        widgets = {"brief": forms.Textarea({"rows": 10}), "rules": forms.Textarea({"rows": 3})}
        labels = {
            "slug": "Short name",
            "rules": "Rules on outside help and other AI",
            "invitation_days": "Days to start",
            "duration_minutes": "Time limit in minutes",
            "budget_tokens": "Budget in tokens",
            "requests_per_minute": "Requests a minute",
            "max_concurrent": "Requests at once",
            "allow_web_search": "Allow the provider's web search",
            "model_analysis": "Let a model advise reviewers",
            "record_workspace": "Take snapshots of the project",
            "allow_unrecorded": "Offer an unrecorded route",
            "retention_days": "Days to keep content",
            "record_retention_days": "Days to keep the hiring record",
            "minimum_retention_days": "Days to keep at least",
        }
        help_texts = {
            "slug": "For the API and commands.",
            "brief": "Markdown. Candidates see it once they press Start.",
            "rules": "Stated in the notice, and under the brief. A candidate keeps the rules that "
            "they accepted.",
            "invitation_days": "From the invitation until it expires.",
            "duration_minutes": "From Start. Empty: no limit. Running clocks keep their deadline.",
            "budget_tokens": "Cached input counts too, and agents resend a lot. Empty: no limit.",
            "requests_per_minute": "Coding agents send bursts, so keep this generous.",
            "blind_review": "Reviewers see a code in place of the name, in transcripts too.",
            "model_analysis": "Summaries, answers and comparisons, all advisory. The notice says "
            "so, and it applies only to candidates who accepted that.",
            "record_workspace": "The set-up script sends the project's files as they change, and "
            "reviewers get a Code tab. The notice says so.",
            "allow_unrecorded": "Same brief and clock, with their own AI account. Without this "
            "alternative, consent given to an employer may not count as free.",
            "retention_days": "Prompts, replies and code. Empty takes the organisation's period.",
            "record_retention_days": "Name, consent, scores and decision. Empty takes the "
            "organisation's period for records. They are never erased before the content.",
            "minimum_retention_days": "Erasure waits this long, where the law says that it must.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        name = editing.starter_name(self.instance)
        offer_reviewers(self.fields["reviewers"], self.initial.get("reviewers", ()))
        self.fields["remove_starter"].label = f"Remove the present archive, {name}"
        self.fields["budget_micros"].help_text += f" {budgets.advice(self.instance)}"

    def clean_required_scorecards(self) -> int:
        return self.cleaned_data["required_scorecards"] or 1

    def clean_starter(self) -> tuple[str, bytes] | None:
        upload: UploadedFile | None = self.cleaned_data["starter"]
        if upload is None:
            return None
        data = upload.read(editing.MAX_STARTER_BYTES + 1)
        try:
            editing.check_starter(data)
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return upload.name or "", data
