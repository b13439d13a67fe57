from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from orchestrata.queries import events


@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    events.latest_id()
    return JsonResponse({"status": "ok"})
