#!/usr/bin/env python3
"""Builds the files of a release. One build of a target gives its wheel, its npm package and its archive."""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each Rust target, with Node's names for its system and processor.
PLATFORMS = {
    "x86_64-unknown-linux-musl": ("linux", "x64"),
    "aarch64-unknown-linux-musl": ("linux", "arm64"),
    "x86_64-apple-darwin": ("darwin", "x64"),
    "aarch64-apple-darwin": ("darwin", "arm64"),
    "x86_64-pc-windows-msvc": ("win32", "x64"),
}


def run(program: str, *arguments: str | Path, **variables: str) -> None:
    # On Windows npm is npm.cmd, which only a search finds.
    subprocess.run([shutil.which(program) or program, *arguments], cwd=ROOT, env=os.environ | variables, check=True)


def crate() -> dict[str, str]:
    """What every npm package says of itself, from the Cargo manifests."""
    workspace = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))["workspace"]["package"]
    package = tomllib.loads((ROOT / "harness/cli/Cargo.toml").read_text("utf-8"))["package"]
    facts = {"version": workspace["version"], "license": workspace["license"], "description": package["description"]}
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        facts["repository"] = f"github:{repository}"
    return facts


def npm_name(target: str) -> str:
    return "-".join(["mcpgrill", *PLATFORMS[target]])


def pack_for_npm(folder: Path, manifest: dict[str, object], out: Path) -> None:
    shutil.copy(ROOT / "LICENSE", folder)
    (folder / "package.json").write_text(json.dumps(manifest | crate(), indent=2) + "\n", "utf-8")
    run("npm", "pack", "--silent", "--pack-destination", out, folder)


def build_wheel(target: str, profile: str, folder: Path) -> Path:
    system, _ = PLATFORMS[target]
    # A static binary needs no C library, so one wheel serves glibc and musl systems alike.
    flags = ["--zig", "--compatibility", "manylinux2014", "musllinux_1_1"] if system == "linux" else []
    # Otherwise it would need Visual C++'s runtime, which Windows does not come with.
    variables = {"RUSTFLAGS": "-C target-feature=+crt-static"} if system == "win32" else {}
    run("maturin", "build", "--target", target, "--profile", profile, "--strip", "--out", folder, *flags, **variables)
    return next(folder.glob("*.whl"))


def pack_target(target: str, profile: str, folder: Path, out: Path) -> None:
    system, processor = PLATFORMS[target]
    wheel = build_wheel(target, profile, folder)
    wheel = wheel.replace(folder.parent / wheel.name)
    binary = folder / ("mcpgrill.exe" if system == "win32" else "mcpgrill")
    with zipfile.ZipFile(wheel) as files:
        binary.write_bytes(files.read(f"mcpgrill-{crate()['version']}.data/scripts/{binary.name}"))
    binary.chmod(0o755)
    shutil.copy(wheel, out)

    shutil.copy(ROOT / "LICENSE", folder)
    kind = "zip" if system == "win32" else "gztar"
    archive = Path(shutil.make_archive(str(out / f"mcpgrill-{target}"), kind, folder))
    checksum = f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n"
    Path(f"{archive}.sha256").write_bytes(checksum.encode())

    manifest: dict[str, object] = {"name": npm_name(target), "os": [system], "cpu": [processor]}
    # Yarn would otherwise leave the binary inside a zip file.
    pack_for_npm(folder, manifest | {"preferUnplugged": True}, out)


def pack_common(folder: Path, out: Path) -> None:
    run("maturin", "sdist", "--out", out)
    shutil.copytree(ROOT / "packaging/npm", folder, dirs_exist_ok=True)
    shutil.copy(ROOT / "README.md", folder)
    binaries = {npm_name(target): crate()["version"] for target in PLATFORMS}
    pack_for_npm(folder, json.loads((folder / "package.json").read_bytes()) | {"optionalDependencies": binaries}, out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    common = "`common` is what is the same everywhere: the npm package `mcpgrill`, and Python's source distribution"
    parser.add_argument("parts", nargs="+", choices=[*PLATFORMS, "common"], help=common)
    parser.add_argument("--profile", default="dist", help="Cargo's profile (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=ROOT / "target/packages", help="default: target/packages")
    options = parser.parse_args()
    out = options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "package")
            folder.mkdir()
            if part == "common":
                pack_common(folder, out)
            else:
                pack_target(part, options.profile, folder, out)


if __name__ == "__main__":
    main()
