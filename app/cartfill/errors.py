"""Errors that a user can act on. Each message is one line that names the cause."""

from pydantic import ValidationError


class CartfillError(Exception):
    """Bad input, bad settings, or a store that cannot be used."""


class RequestError(CartfillError):
    """A request that cannot be answered as it stands. `field` names the part at fault."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{field}: {reason}")
        self.field, self.reason = field, reason


def first_fault(error: ValidationError) -> RequestError:
    """The first fault of a validation, without the input, which may be huge or secret."""
    fault = error.errors(include_input=False, include_url=False)[0]
    field = ".".join(str(part)[:80] for part in fault["loc"]) or "body"
    unknown = fault["type"] == "extra_forbidden"
    reason = "unknown key" if unknown else fault["msg"].removeprefix("Value error, ")
    return RequestError(field, reason)
