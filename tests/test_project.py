import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from cartfill import load_settings

ROOT = Path(__file__).parents[1]
DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_lock_file_pins_every_dependency_within_its_bounds():
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]
    pins = dict(re.findall(r"(?m)^([\w-]+)==(\S+)", (ROOT / "constraints.txt").read_text()))
    for requirement in (Requirement(it) for group in groups.values() for it in group):
        assert pins[requirement.name] in requirement.specifier, requirement


def test_serving_loads_no_training_library():
    code = "import sys, cartfill.cli, cartfill.api.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "faiss" in loaded
    assert not {"torch", "pandas", "duckdb", "lightgbm"} & set(loaded)


def test_the_torch_process_loads_neither_faiss_nor_lightgbm():
    code = "import sys, cartfill_training.torch_process.worker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "torch" in loaded
    assert not {"faiss", "lightgbm"} & set(loaded)


def test_the_settings_page_is_up_to_date():
    page = runpy.run_path(str(ROOT / "tools/settings_page.py"))["page"]()
    assert page == (ROOT / "docs/settings.md").read_text(), "run `make docs`"
    assert " |  |" not in page


@pytest.mark.parametrize(
    ("machine", "advice"),
    [
        (((3, 10), "Linux", "x86_64", False), "make PYTHON=python3.13"),
        (((3, 15), "Linux", "x86_64", False), "make PYTHON=python3.13"),
        (((3, 13), "Darwin", "x86_64", True), "Intel"),
        (((3, 13), "Darwin", "arm64", False), "brew install libomp"),
    ],
)
def test_a_machine_that_cannot_train_is_told_what_to_do(machine, advice):
    obstacle = runpy.run_path(str(ROOT / "tools/check_machine.py"))["obstacle"]
    assert advice in obstacle(*machine)
    assert obstacle((3, 14), "Darwin", "arm64", True) is None


def test_the_settings_in_the_docs_are_valid(tmp_path):
    blocks = [
        block for page in DOCS for block in re.findall(r"```toml\n(.*?)```", page.read_text(), re.S)
    ]
    assert blocks
    for block in blocks:
        (tmp_path / "settings.toml").write_text(block)
        load_settings(tmp_path / "settings.toml")


def test_the_docs_link_to_files_that_exist():
    for page in DOCS:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_alert_rules_use_metrics_that_exist():
    source = (ROOT / "app/cartfill/api/metrics.py").read_text()
    rules = yaml.safe_load((ROOT / "docs/alerts.yml").read_text())["groups"][0]["rules"]
    names = {name for rule in rules for name in re.findall(r"cartfill_\w+", rule["expr"])}
    assert names
    for name in names:
        assert f'"{re.sub("_(total|bucket|count)$", "", name)}"' in source
