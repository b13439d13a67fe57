"""Running a request at most once for each `Idempotency-Key`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import timedelta
from hashlib import sha256
from http import HTTPStatus

from django.conf import settings
from django.utils import timezone

from orchestrata.models import Identity, Receipt
from orchestrata.rules.errors import Invalid

LIFETIME = timedelta(days=1)


@dataclass(frozen=True)
class Reply:
    status: int
    content_type: str
    body: bytes


def once(identity: Identity, key: str, request: bytes, respond: Callable[[], Reply]) -> Reply:
    key_digest, request_digest = sha256(key.encode()).hexdigest(), sha256(request).hexdigest()
    # A retry that overtakes the first attempt waits here for its reply.
    with settings.HOME.lock(f"receipts-{identity.pk}-{key_digest[0]}"):
        if receipt := identity.receipts.filter(key=key_digest).first():
            if receipt.request != request_digest:
                raise Invalid("Idempotency-Key", "This key was used for a different request.")
            return Reply(receipt.status, receipt.content_type, bytes(receipt.body))
        reply = respond()
        if reply.status < 500 and reply.status != HTTPStatus.TOO_MANY_REQUESTS:
            identity.receipts.create(key=key_digest, request=request_digest, **asdict(reply))
        return reply


def forget_old() -> None:
    old = Receipt.objects.filter(created_at__lt=timezone.now() - LIFETIME)
    if old.exists():
        old.delete()
