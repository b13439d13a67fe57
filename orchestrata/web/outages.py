"""The page that says the disk is full or the database is down."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from orchestrata import outages


class OutagePage(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not (outage := outages.behind(error)):
            return None
        # Rendered without the request, whose user would be read from the database.
        return HttpResponse(render_to_string("500.html", {"outage": outage}), status=outage.status)
