"""Write constraints.txt: the versions in this environment of all that the project depends on."""

import tomllib
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
_HEADING = """# The lock file, from `make lock`. `make install`, CI and the images install these versions.
# torch's CUDA packages are left out: it pins them itself, and its CPU build has none.
"""


def locked(requirements: list[str]) -> dict[str, str]:
    versions, waiting, seen = {}, list(map(Requirement, requirements)), set()
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        if (key := (name, frozenset(requirement.extras))) in seen:
            continue
        seen.add(key)
        try:
            found = distribution(name)
        except PackageNotFoundError:  # An extra that is not installed.
            continue
        versions[str(name)] = found.version.partition("+")[0]
        for needed in map(Requirement, found.requires or ()):
            extras = ("", *requirement.extras)
            if not needed.marker or any(needed.marker.evaluate({"extra": it}) for it in extras):
                waiting.append(needed)
    return versions


if __name__ == "__main__":
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    lists = project["dependency-groups"] | project["project"]["optional-dependencies"]
    versions = locked([requirement for each in lists.values() for requirement in each])
    pins = "".join(f"{name}=={versions[name]}\n" for name in sorted(versions))
    (ROOT / "constraints.txt").write_text(_HEADING + pins, encoding="utf-8")
