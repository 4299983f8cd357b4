"""Installing one release of an SDK with its stock server."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Sdk:
    """An entry of releases.toml."""

    name: str
    server: str
    packages: list[str]
    releases: list[str]
    over_http: list[str]
    modes: list[str]
    setting: str
    also: dict[str, list[str]] = field(default_factory=dict)


def install(sdk: Sdk, version: str, folder: Path) -> list[str]:
    """The command that runs the stock server. What `folder` holds already is not fetched again."""

    def run(*words: str | Path) -> None:
        subprocess.run(words, cwd=folder, check=True, stdout=sys.stderr)

    source = HERE / sdk.server
    packages = [package.format(version) for package in sdk.packages] + sdk.also.get(version, [])
    is_new = not (folder / "installed").exists()
    folder.mkdir(parents=True, exist_ok=True)
    command: list[str | Path]
    if source.suffix == ".js":
        if is_new:
            run("npm", "install", "--silent", "--ignore-scripts", "--legacy-peer-deps", "--prefix", folder, *packages)
        command = ["node", shutil.copy(source, folder / "server.mjs")]
    elif source.suffix == ".py":
        if is_new:
            run(sys.executable, "-m", "venv", "--without-pip", folder)
            run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet", *packages)
        command = [folder / "bin/python", source]
    else:
        command = [folder / "stock"]
        if is_new or any(file.stat().st_mtime > (folder / "installed").stat().st_mtime for file in source.iterdir()):
            shutil.copytree(source, folder, dirs_exist_ok=True, copy_function=shutil.copy)
            if sdk.name == "go":
                run("go", "get", *packages)
                run("go", "build", "-mod=mod", "-o", "stock")
            else:
                manifest, built = (source / "manifest.toml").read_text(), folder.parent / "cargo"
                (folder / "Cargo.toml").write_text(re.sub(r'"=[\d.]+"', f'"={version}"', manifest))
                run("cargo", "build", "--quiet", "--target-dir", built)
                shutil.copy(built / "debug/stock", folder)
    (folder / "installed").touch()
    return [str(word) for word in command]
