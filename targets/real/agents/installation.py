"""Installs the five clients, at their pinned releases or at their newest."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from real_clients import HERE

ENVIRONMENTS = HERE.parent / ".envs"
LIBRARIES = ["langchain", "langchain-core", "langchain-mcp-adapters", "langchain-openai", "mcp", "openai-agents"]
PROGRAMS = HERE / "package.json"


def npm_install(place: Path, *packages: str) -> None:
    subprocess.run(["npm", "install", "--silent", "--no-package-lock", "--prefix", place, *packages], check=True)


def pinned() -> Path:
    """targets/real/install makes the Python environment."""
    place = ENVIRONMENTS / "agents"
    if not (place / "installed.txt").exists():
        raise SystemExit("run targets/real/install first")
    receipt = place / "installed.json"
    if not receipt.exists() or receipt.read_bytes() != PROGRAMS.read_bytes():
        shutil.rmtree(place / "recordings", ignore_errors=True)
        shutil.copy(PROGRAMS, place)
        npm_install(place)
        shutil.copy(PROGRAMS, receipt)
    return place


def newest() -> Path:
    place = ENVIRONMENTS / "agents-newest"
    subprocess.run([sys.executable, "-m", "venv", "--clear", place], check=True)
    subprocess.run([place / "bin/pip", "install", "--quiet", "--disable-pip-version-check", *LIBRARIES], check=True)
    npm_install(place, *(f"{name}@latest" for name in json.loads(PROGRAMS.read_text())["dependencies"]))
    return place


def releases(place: Path) -> list[str]:
    programs = json.loads(PROGRAMS.read_text())["dependencies"]
    manifests = [json.loads((place / "node_modules" / name / "package.json").read_text()) for name in programs]
    installed = [
        folder.stem.replace("_", "-").rsplit("-", 1) for folder in place.glob("lib/*/site-packages/*.dist-info")
    ]
    libraries = sorted(f"{name} {version}" for name, version in installed if name in LIBRARIES)
    return [f"{manifest['name']} {manifest['version']}" for manifest in manifests] + libraries
