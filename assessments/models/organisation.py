from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

MAX_PERIOD_DAYS = 36_500
PERIOD_VALIDATORS = [MinValueValidator(0), MaxValueValidator(MAX_PERIOD_DAYS)]


class Organisation(models.Model):
    """The one employer that an install serves, as the consent notice names it."""

    class Basis(models.TextChoices):
        CONSENT = "consent", "your consent"
        CONTRACT = "contract", "steps taken at your request before a possible contract"
        INTERESTS = "interests", "our legitimate interest in assessing applicants"

    name = models.CharField(max_length=200, blank=True)
    contact_email = models.EmailField(
        blank=True, help_text="Where candidates write about the assessment or their data."
    )
    lawful_basis = models.CharField(max_length=20, choices=Basis, default=Basis.CONSENT)
    transfers = models.TextField(
        blank=True,
        max_length=2000,
        help_text="For the notice: countries that the data goes to, and the safeguards used.",
    )
    retention_days = models.PositiveIntegerField(
        "days to keep content", default=180, validators=PERIOD_VALIDATORS
    )
    record_retention_days = models.PositiveIntegerField(
        "days to keep the hiring record", default=365, validators=PERIOD_VALIDATORS
    )

    def __str__(self) -> str:
        return self.name or "Your organisation"

    @classmethod
    def load(cls) -> "Organisation":
        """The saved row, or the defaults."""
        return cls.objects.filter(pk=1).first() or cls(pk=1)
