import uuid

from django.db import models


class PriceOverride(models.Model):
    """Rates that take the place of the price library's, in micro-dollars per million tokens."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    model = models.CharField(max_length=200, unique=True, help_text="A model name, or a glob.")
    input_micros = models.PositiveBigIntegerField()
    output_micros = models.PositiveBigIntegerField()
    # Null charges the input rate.
    cache_read_micros = models.PositiveBigIntegerField(null=True, blank=True)
    cache_write_micros = models.PositiveBigIntegerField(null=True, blank=True)
    # Null charges the cache write rate.
    cache_write_1h_micros = models.PositiveBigIntegerField(null=True, blank=True)

    class Meta:
        ordering = ["model"]
        verbose_name = "price"

    def __str__(self) -> str:
        return self.model
