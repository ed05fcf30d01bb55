"""From a wheel or from git, paraling runs outside the checkout and changes no installed file."""

import site
import sys

import pytest

from deployment import CHECKOUT, SMALL_CONFIG, call, interpreters, predictions

pytestmark = pytest.mark.slow

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def new_venv(folder):
    call(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder.parent)
    return folder / "bin" / "python"


def write_times(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def run_elsewhere(venv, folder):
    # Snakemake would take this for the workflow's own profile.
    (folder / "profiles" / "default").mkdir(parents=True)
    (folder / "profiles" / "default" / "config.yaml").write_text("executor: none-such")
    (folder / "small.yaml").write_text(SMALL_CONFIG)
    before = write_times(venv)
    paraling = venv / "bin" / "paraling"
    call(paraling, "run", "small.yaml", cwd=folder)
    assert len(predictions(folder / "results")) > 20
    assert (folder / "results" / "report.html").is_file()
    assert interpreters(folder / "results") == {venv / "bin" / "python"}
    # With no config, the demo's is found.
    assert "train_hmm" in call(paraling, "run", "--dry-run", "--quiet", "rules", cwd=folder)
    # Permissions would not stop root, so the test looks for writes.
    assert write_times(venv) == before


def test_wheel(tmp_path):
    call(*PIP, "wheel", "--no-deps", CHECKOUT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("paraling-*.whl")
    python = new_venv(venv := tmp_path / "venv")
    pins = CHECKOUT / "envs" / "requirements.txt"
    call(*PIP, "--python", python, "install", "--constraint", pins, wheel, cwd=tmp_path)
    assert sum(path.lstat().st_size for path in venv.rglob("*") if path.is_file()) < 1.3e9
    run_elsewhere(venv, tmp_path / "my études")


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="the checkout is no git repository")
def test_git_url(tmp_path):
    python = new_venv(venv := tmp_path / "venv")
    url = f"git+{CHECKOUT.as_uri()}"
    call(*PIP, "--python", python, "install", "--no-deps", url, cwd=tmp_path)
    # The wheel's test covers the dependencies, so these are borrowed.
    (packages,) = venv.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    run_elsewhere(venv, tmp_path / "study")
