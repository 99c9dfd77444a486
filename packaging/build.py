#!/usr/bin/env python3
"""Builds the wheel, the archive and the npm package for this machine, all around one binary.

It needs Python 3.11, Rust and npm, and installs maturin and zig under target/.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import venv
import zipfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
CRATE = tomllib.loads((PROJECT / "Cargo.toml").read_text(encoding="utf-8"))["package"]
NAME: str = CRATE["name"]
VERSION: str = CRATE["version"]
DOCUMENTS = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT"]
TOOLS = ["maturin==1.16.0", "ziglang==0.17.1; sys_platform == 'linux'"]
# Rust's name for each system that has packages, and Node's.
SYSTEMS = {
    "x86_64-unknown-linux-gnu": "linux-x64",
    "aarch64-unknown-linux-gnu": "linux-arm64",
    "x86_64-apple-darwin": "darwin-x64",
    "aarch64-apple-darwin": "darwin-arm64",
    "x86_64-pc-windows-msvc": "win32-x64",
}


def program_name(target: str) -> str:
    return "git-review.exe" if "windows" in target else "git-review"


def archive_name(target: str) -> str:
    """Cargo.toml's metadata for binstall, and install.sh, expect this name."""
    return f"{NAME}-{target}-v{VERSION}"


def install_tools() -> Path:
    """Returns the folder of their programs."""
    home = PROJECT / "target" / "packaging-tools"
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    if not programs.exists():
        venv.create(home, with_pip=True)
    subprocess.run([programs / "python", "-m", "pip", "install", "--quiet", *TOOLS], check=True)
    return programs


def build_wheel(target: str, profile: str, scratch: Path) -> Path:
    programs = install_tools()
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    command = [str(programs / "maturin"), "build", "--target", target, "--profile", profile]
    if "linux" in target:
        # Zig links against glibc 2.17, and maturin refuses a binary that needs a later one.
        command += ["--zig", "--compatibility", "manylinux2014"]
    if "windows" in target:
        # Otherwise it needs Visual C++'s runtime to be installed.
        environment["RUSTFLAGS"] = "-C target-feature=+crt-static"
    subprocess.run([*command, "--out", str(scratch)], cwd=PROJECT, env=environment, check=True)
    [wheel] = scratch.glob("*.whl")
    return wheel


def write_program(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755)


def copy_documents(folder: Path) -> None:
    for name in DOCUMENTS:
        shutil.copy(PROJECT / name, folder)


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def build_archive(target: str, wheel: Path, scratch: Path, out: Path) -> None:
    """It is laid out as a prefix such as /usr/local is, with `bin` and `share`."""
    top = scratch / archive_name(target)
    program = top / "bin" / program_name(target)
    with zipfile.ZipFile(wheel) as files:
        [inside] = [it for it in files.namelist() if it.endswith(f"/scripts/{program.name}")]
        write_program(program, files.read(inside))
    subprocess.run([program, "manual", "--prefix", top], check=True, stdout=subprocess.DEVNULL)
    documents = top / "share" / "doc" / NAME
    documents.mkdir(parents=True)
    copy_documents(documents)
    archive = out / f"{top.name}.tar.gz"
    with tarfile.open(archive, "w:gz") as files:
        files.add(top, top.name, filter=without_owner)
    line = f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n"
    Path(f"{archive}.sha256").write_bytes(line.encode())


def build_npm_package(scratch: Path, out: Path) -> None:
    """It holds the binary of each archive in `out`, so installing it runs no script."""
    top = shutil.copytree(PROJECT / "packaging" / "npm", scratch / "npm")
    archives = {target: out / f"{archive_name(target)}.tar.gz" for target in SYSTEMS}
    archives = {target: archive for target, archive in archives.items() if archive.exists()}
    if not archives:
        sys.exit(f"{out} has no archive of version {VERSION}")
    for target, archive in archives.items():
        with tarfile.open(archive) as files:
            program = files.extractfile(f"{archive_name(target)}/bin/{program_name(target)}")
            assert program is not None
            write_program(top / "bin" / SYSTEMS[target] / program_name(target), program.read())
    copy_documents(top)
    shared = ["name", "version", "description", "license", "keywords"]
    manifest = {key: CRATE[key] for key in shared}
    if "repository" in CRATE:
        # npm compares `url` with the repository whose workflow publishes the package.
        manifest["repository"] = {"type": "git", "url": f"git+{CRATE['repository']}.git"}
    manifest |= {"bin": {"git-review": "git-review.cjs"}, "engines": {"node": ">=18"}}
    (top / "package.json").write_text(json.dumps(manifest, indent=2))
    npm = shutil.which("npm") or sys.exit("npm is not on PATH")
    subprocess.run([npm, "pack", "--silent", "--pack-destination", out], cwd=top, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", default="release", help="cargo's profile (default: release)")
    parser.add_argument("--out", type=Path, default=PROJECT / "dist", help="(default: dist)")
    parser.add_argument(
        "--npm-only", action="store_true", help="only pack the archives in OUT for npm"
    )
    arguments = parser.parse_args()
    out: Path = arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if not arguments.npm_only:
            target = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
            if target not in SYSTEMS:
                sys.exit(f"there are no packages for {target}: use `cargo install`")
            wheel = build_wheel(target, arguments.profile, scratch)
            shutil.copy(wheel, out)
            build_archive(target, wheel, scratch, out)
        build_npm_package(scratch, out)


if __name__ == "__main__":
    main()
