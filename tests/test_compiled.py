"""Kernels run whatever state the cache folder is in."""

import os
import subprocess
import sys

import pytest

KERNELS = """
from paraling.compiled import kernel

@kernel()
def double(x):
    return 2 * x
"""
# Permissions do not bind root, so a file in a folder's place stands for a read-only folder.
UNWRITABLE = {"HOME": "a file/home", "XDG_CACHE_HOME": "a file/cache"}
NO_HOME = "import pwd; os.environ.pop('HOME', 0); pwd.getpwuid = {}.__getitem__"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"


@pytest.fixture
def run(tmp_path):
    """Call the kernel in a new process. Gives its count of cache hits, and what it warned of."""
    (tmp_path / "kernels.py").write_text(KERNELS)
    (tmp_path / "a file").touch()

    def run(setup="pass", **folders):
        env = {
            k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
        }
        env |= {name: str(tmp_path / path) for name, path in ({"HOME": "home"} | folders).items()}
        code = f"import os; {setup}; from kernels import double; assert double(21) == 42;"
        command = [sys.executable, "-B", "-c", code + "print(len(double.stats.cache_hits))"]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return int(done.stdout), done.stderr

    return run


def test_no_folder_can_be_written(run, tmp_path):
    (tmp_path / "__pycache__").touch()
    assert "set NUMBA_CACHE_DIR" in run(**UNWRITABLE)[1]


def test_the_disk_is_full(run):
    assert run(FULL_DISK) == (0, "")


@pytest.mark.slow
def test_without_a_home_the_cache_lies_beside_the_code(run, tmp_path):
    assert [run(NO_HOME), run(**UNWRITABLE)] == [(0, ""), (1, "")]
    assert not (tmp_path / "~").exists()


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_cut_off_cache_file_is_made_again(run, tmp_path, suffix):
    run()
    (file,) = (tmp_path / "home").rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:40])
    assert [run(), run()] == [(0, ""), (1, "")]
