from collections.abc import Callable
from contextlib import AbstractContextManager

from django.http import HttpRequest
from ninja.security import HttpBearer

from orchestrata import access
from orchestrata.actions import sign_in
from orchestrata.models import Identity, Repository


class ApiRequest(HttpRequest):
    auth: Identity
    # Set by `web.admission`: gives up the request's turn to run for the length of a block.
    stand_aside: Callable[..., AbstractContextManager[None]]


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Identity | None:
        # For a POST, `envelope` has looked the token up already.
        return getattr(request, "auth", None) or sign_in.with_token(token)


def repository_for(request: ApiRequest, name: str) -> Repository:
    return access.fetch(request.auth, name).repository
