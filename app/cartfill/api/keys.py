"""Who may call what. Each key is sent as `Authorization: Bearer KEY`."""

import hmac

from fastapi import HTTPException
from pydantic import SecretStr
from starlette.requests import HTTPConnection


def has_key(request: HTTPConnection, *keys: SecretStr | None) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and any(
        hmac.compare_digest(given.encode("latin-1"), key.get_secret_value().encode())
        for key in keys
        if key
    )


def require_key(request: HTTPConnection, setting: str, *keys: SecretStr | None) -> None:
    if not any(keys):
        raise HTTPException(403, f"this is off until {setting} is set")
    if not has_key(request, *keys):
        detail = f"send {setting} as `Authorization: Bearer KEY`"
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
