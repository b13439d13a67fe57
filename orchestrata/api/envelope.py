"""What happens to every write before it is parsed: the size limit and `Idempotency-Key`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse

from orchestrata.actions import receipts
from orchestrata.api import problems
from orchestrata.api.auth import Token
from orchestrata.rules.errors import Invalid

View = Callable[..., HttpResponse]


def envelope(view: View) -> View:
    @wraps(view)
    def wrapped(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if request.method != "POST":
            return view(request, **arguments)
        try:
            return _write(request, lambda: view(request, **arguments))
        except problems.EXPECTED as error:
            return problems.respond(request, error)

    return wrapped


def _write(request: HttpRequest, view: Callable[[], HttpResponse]) -> HttpResponse:
    if "Transfer-Encoding" in request.headers:
        raise Invalid("Content-Length", "Send the body with its length, not in chunks.")
    sent = request.path.encode() + b"\n" + request.body
    # Ninja takes an empty body for a missing argument rather than for an empty object.
    request._body = request.body.strip() or b"{}"
    key = request.headers.get("Idempotency-Key")
    if not key or not (identity := Token()(request)):
        return view()

    def respond() -> receipts.Reply:
        response = view()
        return receipts.Reply(response.status_code, response["Content-Type"], response.content)

    reply = receipts.once(identity, key, sent, respond)
    return HttpResponse(reply.body, status=reply.status, content_type=reply.content_type)
