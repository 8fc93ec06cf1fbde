"""A store's own secrets, in a file that only its owner reads and that no backup holds."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from filelock import FileLock

from cartfill.errors import CartfillError
from cartfill.model.folder import flush_to_disk


class JsonFile:
    """A small JSON object that several processes read and change."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Any]:
        try:
            return json.loads(self.path.read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError:
            raise CartfillError(f"{self.path} is damaged; restore it") from None

    @contextmanager
    def editing(self) -> Iterator[dict[str, Any]]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.path}.lock"):
            yield (values := self.read())
            draft = self.path.with_suffix(".next")
            draft.touch(0o600)
            draft.write_text(json.dumps(values, indent=1), encoding="utf-8")
            flush_to_disk(draft)
            draft.replace(self.path)


class Keys(JsonFile):
    def encrypt(self, text: str) -> str:
        with self.editing() as keys:
            key = keys.setdefault("credentials", Fernet.generate_key().decode())
        return Fernet(key).encrypt(text.encode()).decode()

    def decrypt(self, token: str) -> str | None:
        """None without the key that encrypted it."""
        with suppress(KeyError, InvalidToken):
            return Fernet(self.read()["credentials"]).decrypt(token).decode()
        return None
