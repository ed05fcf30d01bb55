"""When scripts/install calls pip. A shell script stands in for Python, and records the calls."""

import os
import shutil

import pytest

from deployment import CHECKOUT, call

PYTHON = """#!/bin/sh
case "$1 $2" in
"-c "*) [ "$VERSION" = 3.12 ] ;;
"--version ") echo "Python $VERSION" ;;
"-m venv") mkdir -p .venv/bin && cp "$0" .venv/bin/python && touch .venv/bin/pip ;;
"-m pip") echo "pip $*"; [ -z "$INTERRUPT" ] ;;
esac
"""


@pytest.fixture
def install(tmp_path):
    clone = tmp_path / "a clone"
    for folder in "scripts", "envs":
        shutil.copytree(CHECKOUT / folder, clone / folder)
    shutil.copy(CHECKOUT / "pyproject.toml", clone)
    (tmp_path / "python").write_text(PYTHON)
    (tmp_path / "python").chmod(0o755)

    def install(*groups, succeeds=True, **variables):
        env = {"PYTHON": str(tmp_path / "python"), "VERSION": "3.12"} | variables
        return call(clone / "scripts/install", *groups, cwd=tmp_path, env=env, succeeds=succeeds)

    return install


def test_only_changed_pins_are_installed_again(install, tmp_path):
    assert install().count("pip -m pip") == 2
    assert install() == ""
    assert install("test").count("pip -m pip") == 1
    with (tmp_path / "a clone/envs/requirements.txt").open("a") as pins:
        pins.write("six==1.16.0\n")
    printed = install("test")
    assert printed.count("pip -m pip") == 1 and "envs/requirements.txt" in printed


def test_an_interrupted_installation_is_redone(install):
    install(INTERRUPT="yes", succeeds=False)
    assert "--force-reinstall --requirement envs/requirements.txt" in install()
    assert install() == ""


def test_a_wrong_python_is_named(install):
    printed = install(VERSION="3.10", succeeds=False)
    assert "needs Python 3.11, 3.12 or 3.13" in printed and "is Python 3.10" in printed


@pytest.mark.parametrize(
    ("system", "machine", "version", "refusal"),
    [
        ("Linux", "x86_64", "glibc 2.28", None),
        ("Linux", "aarch64", "glibc 2.41", None),
        ("Darwin", "arm64", "14.0", None),
        ("Darwin", "arm64", "26.1.2", None),
        ("Linux", "x86_64", "glibc 2.17", "Linux with glibc 2.17"),
        ("Linux", "x86_64", "", "Linux with no glibc"),
        ("Linux", "armv7l", "glibc 2.36", "Linux on armv7l"),
        ("Darwin", "arm64", "13.6.1", "macOS 13.6.1"),
        ("Darwin", "x86_64", "15.1", "an Intel Mac"),
    ],
)
def test_a_platform_without_wheels_is_refused_first(
    install, tmp_path, system, machine, version, refusal
):
    uname = f'[ "$1" = -s ] && echo {system} || echo {machine}'
    says_version = f'[ -n "{version}" ] && echo {version}'
    for name, script in {"uname": uname, "getconf": says_version, "sw_vers": says_version}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    printed = install(PATH=f"{tmp_path}:{os.environ['PATH']}", succeeds=not refusal)
    assert (tmp_path / "a clone/.venv").exists() == (not refusal)
    assert f"This is {refusal}" in printed if refusal else "pip -m pip" in printed
