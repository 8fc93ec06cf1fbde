"""The package's dependencies are two of pyproject.toml's groups, so that each is listed once."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class GroupsAsDependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        project = tomllib.loads(Path(self.root, "pyproject.toml").read_text(encoding="utf-8"))
        groups = project["dependency-groups"]
        metadata["dependencies"] = groups["serving"] + groups["training"]
