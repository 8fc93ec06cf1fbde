"""Small JSON files that several processes read and change."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from cartfill.errors import CartfillError


class JsonFile:
    """It holds one object, and only its owner reads it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Any]:
        try:
            return json.loads(self.path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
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
            with draft.open("w", encoding="utf-8") as file:
                json.dump(values, file, indent=1)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path)
