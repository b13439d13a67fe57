"""What happens to every write before it is parsed: the size limit and `Idempotency-Key`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja.operation import Operation

from orchestrata.actions import receipts
from orchestrata.actions.steps.effects import Watch, watching
from orchestrata.api import outcomes, problems
from orchestrata.api.auth import Token
from orchestrata.rules.errors import Invalid

View = Callable[..., HttpResponse]


def envelope(run: Any) -> View:
    """`run` is the bound method with which Ninja runs one operation."""

    @wraps(run)
    def wrapped(request: HttpRequest, **arguments: Any) -> HttpResponse:
        def view() -> HttpResponse:
            response: HttpResponse = run(request, **arguments)
            return response

        try:
            return _write(request, run.__self__, view) if request.method == "POST" else view()
        except problems.EXPECTED as error:
            return problems.respond(request, error)

    return wrapped


def _write(
    request: HttpRequest, operation: Operation, view: Callable[[], HttpResponse]
) -> HttpResponse:
    if "Transfer-Encoding" in request.headers:
        raise Invalid("Content-Length", "Send the body with its length, not in chunks.")
    sent = request.path.encode() + b"\n" + request.body
    # Ninja takes an empty body for a missing argument rather than for an empty object.
    request._body = request.body.strip() or b"{}"
    key = request.headers.get("Idempotency-Key")
    if not key or not (identity := Token()(request)):
        return view()
    with watching(watch := Watch(identity)):
        reply = receipts.once(
            watch,
            key,
            sent,
            respond=lambda: _kept(view()),
            describe=lambda outcome: _kept(outcomes.respond(request, operation, outcome)),
        )
    return HttpResponse(reply.body, status=reply.status, content_type=reply.content_type)


def _kept(response: HttpResponse) -> receipts.Reply:
    return receipts.Reply(response.status_code, response["Content-Type"], response.content)
