from django.db import models


class Uptime(models.Model):
    """A stretch in which a worker saw a gateway run. Between two, Hermes may have been down."""

    began_at = models.DateTimeField(db_index=True)
    seen_at = models.DateTimeField()

    class Meta:
        ordering = ["began_at"]

    def __str__(self) -> str:
        return f"Up since {self.began_at:%Y-%m-%d %H:%M}"
