"""Celery's door to the background actions."""

from orchestrata.actions import receipts, tend
from orchestrata.celery import app
from orchestrata.models import Repository


@app.task(name="orchestrata.tend")
def tend_repository(name: str) -> None:
    if repository := Repository.objects.filter(name=name).first():
        tend.tend(repository)


@app.task(name="orchestrata.sweep")
def sweep() -> None:
    """Covers lost messages and passed deadlines. One message each isolates a bad repository."""
    for name in Repository.objects.values_list("name", flat=True):
        tend_repository.delay(name)
    receipts.forget_old()
