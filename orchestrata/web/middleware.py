import logging
from collections.abc import Callable
from time import monotonic

from django.http import HttpRequest, HttpResponse, JsonResponse

logger = logging.getLogger("orchestrata.requests")

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)

View = Callable[[HttpRequest], HttpResponse]


def content_security_policy(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def request_log(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        started, response = monotonic(), get_response(request)
        if logger.isEnabledFor(logging.INFO):
            fields = {
                "method": request.method,
                "path": request.path,
                "status": response.status_code,
                "ms": round(1000 * (monotonic() - started)),
                "identity": getattr(getattr(request, "auth", None), "name", None),
            }
            logger.info("request", extra={"fields": fields})
        return response

    return middleware


def refuse_nul(get_response: View) -> View:
    """Answers 404 to a path with a NUL in it. No name has one, and PostgreSQL would fail on it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path:
            return JsonResponse(
                {"code": "not_found", "detail": "No address has a NUL in it."}, status=404
            )
        return get_response(request)

    return middleware
