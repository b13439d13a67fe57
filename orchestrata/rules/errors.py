"""The ways in which a request fails. Each interface turns them into its own kind of reply."""

from collections.abc import Iterable

from orchestrata.rules.refusals import Code, Refusal, in_order


class Refused(Exception):
    """The rules refused a request. `event` is filled in once the refusal has been recorded."""

    def __init__(self, *refusals: Refusal, about: int | None = None) -> None:
        # The branch to record the refusal against, if not the branch that the request named.
        self.about = about
        self.refusals = in_order(refusals)
        self.first = self.refusals[0]
        self.event: int | None = None
        super().__init__(self.first.detail)


class Forbidden(Refused):
    """The caller lacks a role, or the branch is someone else's."""

    def __init__(self, detail: str, hint: str) -> None:
        super().__init__(Refusal(Code.FORBIDDEN, detail, hint))


class Invalid(Exception):
    """The input in one field is not acceptable. `message` tells the caller what to change."""

    def __init__(self, field: str, message: str) -> None:
        self.field = field
        self.message = message
        super().__init__(f"{field}: {message}")


class Throttled(Exception):
    def __init__(self, message: str, retry_after: int) -> None:
        self.retry_after = retry_after
        super().__init__(message)


class NotFound(Exception):
    pass


def refuse_if_any(refusals: Iterable[Refusal]) -> None:
    if found := list(refusals):
        raise Refused(*found)
