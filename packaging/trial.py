#!/usr/bin/env python3
"""Installs the Linux packages as their users would, outside the checkout, and has each review a real server."""

import argparse
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# All that is on the PATH: the installers, and what `download` and the silent server run.
INSTALLERS = ["node", "npm", "npx", "uv", "uvx"]
UTILITIES = ["bash", "sh", "env", "sleep", "curl", "uname", "mkdir", "rm", "tar", "gzip", "sha256sum"]
PATIENCE = 300

Words = list[str | Path]


def ensure(holds: object, problem: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {problem}")


class Machine:
    """An empty home folder, and a PATH with no Rust on it."""

    def __init__(self, home: Path) -> None:
        self.home = home
        (home / "tools").mkdir()
        for tool in INSTALLERS + UTILITIES:
            found = shutil.which(tool)
            ensure(found, f"the trial needs {tool}")
            (home / "tools" / tool).symlink_to(str(found))
        self.env = {"HOME": str(home), "PATH": str(home / "tools"), "npm_config_offline": "true", "UV_OFFLINE": "1"}

    def run(self, words: Words, *exits: int) -> subprocess.CompletedProcess[str]:
        ran = subprocess.run(
            words, check=False, cwd=self.home, env=self.env, text=True, capture_output=True, timeout=PATIENCE
        )
        ensure(ran.returncode in (exits or [0]), f"{words} exited {ran.returncode}\n{ran.stdout}{ran.stderr}")
        return ran

    def pip(self) -> Path:
        self.run([sys.executable, "-m", "venv", "venv"])
        return self.home / "venv/bin/pip"

    def review(self, mcpgrill: Words) -> str:
        self.run([*mcpgrill, "review", "--target", ROOT / "targets/real/memory.toml", "--json", "review.json"], 0, 1)
        report = json.loads((self.home / "review.json").read_bytes())
        passed = sum(result["status"] == "pass" for result in report["results"])
        ensure(passed and report["called"], "the review tested nothing")
        return f"`review` of server-memory passed {passed} of {len(report['results'])}"

    def signalled(self, mcpgrill: Words, number: signal.Signals) -> int:
        """The exit code after a signal to the installed command alone, while it waits for a silent server."""
        noted = self.home / "pid"
        noted.unlink(missing_ok=True)
        words = [*mcpgrill, "check", "--", "sh", "-c", "echo $$ > pid; exec sleep 60"]
        with subprocess.Popen(words, cwd=self.home, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as it:
            while it.poll() is None and not (noted.exists() and noted.read_text()):
                time.sleep(0.02)
            it.send_signal(number)
            it.communicate(timeout=PATIENCE)
        state = subprocess.run(["ps", "-o", "stat=", "-p", noted.read_text().strip()], capture_output=True, check=False)
        ensure(state.stdout.strip()[:1] in (b"", b"Z"), f"the server outlived {number.name}")
        return it.returncode

    def passes_through(self, mcpgrill: Words) -> None:
        self.run([*mcpgrill, "--no-such-flag"], 2)
        self.run([*mcpgrill, "check", "--", "no-such-server"], 3)
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            code = self.signalled(mcpgrill, number)
            ensure(code == 130, f"{number.name} gave the exit code {code}")


def try_built_packages(packages: Path, new_machine: Callable[[], Machine]) -> None:
    [wheel] = packages.glob(f"*linux*{platform.machine()}.whl")
    processor = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
    tarballs = [*packages.glob("mcpgrill-[0-9]*.tgz"), *packages.glob(f"mcpgrill-linux-{processor}-*.tgz")]
    uvx: Words = ["uvx", "--python", sys.executable, "--from", wheel, "mcpgrill"]
    ways: dict[str, Callable[[Machine], tuple[Words, Words]]] = {
        "pip": lambda it: ([it.pip(), "install", "--no-index", wheel], [it.home / "venv/bin/mcpgrill"]),
        "uvx": lambda it: ([*uvx, "--version"], uvx),
        "npm": lambda it: (["npm", "install", "--prefix", ".", *tarballs], [it.home / "node_modules/.bin/mcpgrill"]),
        "archive": lambda it: ([ROOT / "packaging/download", packages.as_uri(), "bin"], [it.home / "bin/mcpgrill"]),
    }
    for name, way in ways.items():
        machine = new_machine()
        install, mcpgrill = way(machine)
        start = time.monotonic()
        machine.run(install)
        print(f"{name}: installed in {time.monotonic() - start:.1f} s; {machine.review(mcpgrill)}", flush=True)
        machine.passes_through(mcpgrill)
        if name == "npm":
            machine.run(["npx", "mcpgrill", "check", "--", "no-such-server"], 3)
            shutil.rmtree(machine.home / f"node_modules/mcpgrill-linux-{processor}")
            ensure("--omit=optional" in machine.run(mcpgrill, 3).stderr, "a missing binary is not explained")
        if name == "archive":
            headers = subprocess.check_output(["readelf", "--program-headers", "--dynamic", *mcpgrill], text=True)
            ensure("INTERP" not in headers and "NEEDED" not in headers, "the binary needs a shared library")
            machine.run([*mcpgrill, "load", "--demo", "--duration", "2s"])
    for system in "manylinux2014", "musllinux_1_1":
        machine, tag = new_machine(), f"{system}_{platform.machine()}"
        machine.run([machine.pip(), "install", "--no-index", "--platform", tag, "--no-deps", "--target", "to", wheel])
    print("Signals and exit codes pass through. The binary is static, and pip takes it for glibc 2.17 and for musl.")


def try_source(profile: str, new_machine: Callable[[], Machine]) -> None:
    """Builds the last commit from a git URL, with this machine's Rust."""
    machine, url = new_machine(), ROOT.as_uri()
    variables = os.environ | {"MATURIN_PEP517_ARGS": f"--profile {profile}"}
    ways: list[tuple[str, Words]] = [
        ("venv", [machine.pip(), "install", f"git+{url}"]),
        ("cargo", ["cargo", "install", "--locked", "--git", url, "--profile", profile, "--root", "cargo"]),
    ]
    for folder, install in ways:
        subprocess.run(install, cwd=machine.home, env=variables, check=True)
        print(
            f"{Path(install[0]).name} from git: {machine.review([machine.home / folder / 'bin/mcpgrill'])}", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("packages", nargs="?", type=Path, help="the folder that pack.py wrote")
    what.add_argument("--from-git", metavar="PROFILE", help="try `pip install` and `cargo install` from source instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:

        def new_machine() -> Machine:
            return Machine(Path(tempfile.mkdtemp(dir=scratch)))

        if options.from_git:
            try_source(options.from_git, new_machine)
        else:
            try_built_packages(options.packages.resolve(), new_machine)


if __name__ == "__main__":
    main()
