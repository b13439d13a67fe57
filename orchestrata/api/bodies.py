"""What the API accepts. These check shape only; the rules judge the values."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBool, model_validator

MAX_ID = 2**63 - 1


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("Text cannot contain the NUL character")
    text.encode()
    return text


Text = Annotated[str, AfterValidator(_storable)]
Id = Annotated[int, Field(strict=True, ge=1, le=MAX_ID)]


class Body(BaseModel):
    # A misspelt `requires` that was ignored would land work without its preconditions.
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, sent: Any) -> Any:
        if not isinstance(sent, dict):
            return sent
        return {name: value for name, value in sent.items() if value is not None or name == "value"}


class Dispatch(Body):
    requirement: Text
    paths: list[Text] = Field([], description="Files, folders or gitignore-style globs.")
    keys: list[Text] = []
    base: Text | None = Field(None, description="The trunk commit that the plan was made against.")
    follows: Id | None = Field(None, description="A promoted task to repeat on purpose.")
    assignee: Text | None = None


class Claim(Body):
    task: Id | None = None


class Reason(Body):
    reason: Text


class Abandon(Body):
    reason: Text = ""


class Write(Body):
    key: Text
    value: Any = None
    delete: StrictBool = False
    withdraw: StrictBool = False

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if ("value" in self.model_fields_set) + self.delete + self.withdraw != 1:
            raise ValueError("Send exactly one of `value`, `delete: true` and `withdraw: true`")
        return self


class Propose(Body):
    summary: Text | None = None
    flags: list[Text] = Field([], description="Added to the task's flags.")


class Fail(Body):
    error: Text
    flags: list[Text] = []


class RequestChanges(Body):
    revision: Id
    comment: Text


class Promote(Body):
    revision: Id
    accept: list[Text] = Field([], description="The `accept` tokens of refusals to overrule.")
    reason: Text = ""


class HandOver(Promote):
    reason: Text
