"""The endpoints for monitoring: a health check, and Prometheus metrics."""

from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from orchestrata import outages
from orchestrata.actions import sign_in
from orchestrata.queries import events

WORKER_SILENCE_SECONDS = 15


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    found = {
        "database": True,
        "disk": outages.disk_has_room(),
        "worker": settings.HOME.seconds_since_beat() < WORKER_SILENCE_SECONDS,
    }
    try:
        events.latest_id()
    except DatabaseError:
        found["database"] = False
    healthy = all(found.values())
    return JsonResponse(
        {"status": "ok" if healthy else "failing", **found}, status=200 if healthy else 503
    )


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    if not (caller := sign_in.with_token(token)):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    from orchestrata.queries import metrics as measured  # Only a server that is scraped loads it.

    return HttpResponse(
        measured.exposition(caller), content_type="text/plain; version=0.0.4; charset=utf-8"
    )
