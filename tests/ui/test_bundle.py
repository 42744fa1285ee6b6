"""When the bundle is built, with a script in npm's place. `make test-ui` does the real build."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

WORKING_NPM = 'echo "$1" >> ../calls; /bin/mkdir -p node_modules dist; echo built > dist/index.html'


@pytest.fixture
def project(tmp_path):
    (tmp_path / "ui/src").mkdir(parents=True)
    (tmp_path / "server").mkdir()
    shutil.copy(Path(__file__).parents[2] / "ui/bundle.py", tmp_path / "ui")
    return tmp_path


def build(project, npm):
    if npm:
        (project / "npm").write_text(f"#!/bin/sh\n{npm}")
        (project / "npm").chmod(0o755)
    argv = [sys.executable, project / "ui/bundle.py"]
    return subprocess.run(argv, env={"PATH": str(project)}, capture_output=True, text=True)


def test_it_builds_again_only_after_a_change(project):
    for source in ("one", "one", "two"):
        (project / "ui/src/main.tsx").write_text(source)
        assert build(project, WORKING_NPM).returncode == 0
    assert (project / "calls").read_text().split() == ["ci", "run", "run"]


def test_a_failed_build_says_why_and_leaves_the_last_bundle(project):
    build(project, WORKING_NPM)
    (project / "ui/src/main.tsx").write_text("broken")
    assert "Unexpected token" in build(project, "echo Unexpected token; exit 1").stderr
    assert (project / "server/static/index.html").read_text() == "built\n"


def test_without_npm_it_names_what_is_needed(project):
    assert "need npm" in build(project, None).stderr
