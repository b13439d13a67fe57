"""Git's smart HTTP protocol, with a token as the password."""

import base64
import binascii
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from gzip import GzipFile
from tempfile import TemporaryFile
from typing import IO

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    StreamingHttpResponse,
    UnreadablePostError,
)
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_POST

from orchestrata import access, outages
from orchestrata.actions import pushes, sign_in
from orchestrata.api.uploads import waiting_for_sender
from orchestrata.git import transport
from orchestrata.models import Identity, Repository
from orchestrata.queries import pushes as push_queries
from orchestrata.rules.errors import NotFound

MAX_FETCH_REQUEST_BYTES = 16 * 1024**2

Service = Callable[[HttpRequest, Repository, Identity], HttpResponseBase]


def git_service(service: Service) -> Callable[[HttpRequest, str], HttpResponseBase]:
    @csrf_exempt
    @never_cache
    @wraps(service)
    def view(request: HttpRequest, repo: str) -> HttpResponseBase:
        try:
            if not (identity := sign_in.with_token(_token(request))):
                return _unauthorized()
            return service(request, access.fetch(identity, repo).repository, identity)
        except NotFound as error:
            return _plain(404, str(error))
        except RequestDataTooBig as error:
            return _plain(413, str(error))
        except UnreadablePostError:
            return _plain(400, "The request did not arrive whole, or its gzip data is damaged.")
        except outages.STORAGE_ERRORS as error:
            if outage := outages.behind(error):
                return _unavailable(outage)
            raise

    return view


@require_GET
@git_service
def advertise(request: HttpRequest, repository: Repository, actor: Identity) -> HttpResponseBase:
    service = request.GET.get("service", "")
    if service not in transport.SERVICES:
        return _plain(400, "Only git's smart HTTP protocol is served here.")
    if service == "git-receive-pack":
        # Check the disk now: after the upload, git would show only an error's status, not its text.
        if not outages.disk_has_room():
            return _unavailable(outages.DISK_FULL)
        refs = push_queries.advertisement(repository, actor)
    else:
        refs = transport.advertise_for_fetch(repository.git, _protocol(request))
    return HttpResponse(refs, content_type=f"application/x-{service}-advertisement")


@require_POST
@git_service
def upload_pack(request: HttpRequest, repository: Repository, _: Identity) -> HttpResponseBase:
    body = _spooled(request, MAX_FETCH_REQUEST_BYTES)
    pack = transport.upload(repository.git, body, _protocol(request))
    return StreamingHttpResponse(pack, content_type="application/x-git-upload-pack-result")


@require_POST
@git_service
def receive_pack(request: HttpRequest, repository: Repository, actor: Identity) -> HttpResponseBase:
    with _spooled(request, settings.MAX_PUSH_BYTES) as body:
        report = pushes.receive_push(repository, actor, body)
    return HttpResponse(report, content_type="application/x-git-receive-pack-result")


def _token(request: HttpRequest) -> str:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials
    try:
        return base64.b64decode(credentials).decode(errors="replace").partition(":")[2]
    except (binascii.Error, ValueError):
        return ""


def _protocol(request: HttpRequest) -> str:
    return "version=2" if "version=2" in request.headers.get("Git-Protocol", "") else ""


def _spooled(request: HttpRequest, limit: int) -> IO[bytes]:
    # Git sends large bodies in chunks, which Django's own stream reads as empty.
    stream = request.META["wsgi.input"]
    if request.headers.get("Content-Encoding") in ("gzip", "x-gzip"):
        # Git compresses only small requests, so a compressed one gets the lower limit.
        stream, limit = GzipFile(fileobj=stream, mode="rb"), min(limit, MAX_FETCH_REQUEST_BYTES)
    elif int(request.headers.get("Content-Length") or 0) > limit:
        raise _too_large(limit)
    with ExitStack() as on_failure, waiting_for_sender(request):
        spool = on_failure.enter_context(TemporaryFile(dir=settings.HOME.path))
        while chunk := _read(stream):
            if spool.tell() + len(chunk) > limit:
                raise _too_large(limit)
            spool.write(chunk)
        spool.seek(0)
        on_failure.pop_all()
    return spool


def _read(stream: IO[bytes]) -> bytes:
    try:
        return stream.read(64 * 1024)
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadablePostError from error


def _too_large(limit: int) -> RequestDataTooBig:
    return RequestDataTooBig(f"The request is over {limit:,} bytes. Send less at once.")


def _unauthorized() -> HttpResponse:
    response = _plain(401, "Give any user name, and an Orchestrata token as the password.")
    response["WWW-Authenticate"] = 'Basic realm="Orchestrata"'
    return response


def _unavailable(outage: outages.Outage) -> HttpResponse:
    return _plain(outage.status, f"{outage.detail} {outage.remedy}.")


def _plain(status: int, message: str) -> HttpResponse:
    return HttpResponse(f"{message}\n", status=status, content_type="text/plain; charset=utf-8")
