"""The standalone program that the wheel installs as the `mlsched` command."""

import functools
import importlib.metadata
import subprocess
from pathlib import Path


@functools.cache
def find() -> Path:
    """The wheel's own program, wherever the installer put it. A `mlsched` on PATH may be another version."""
    distribution = importlib.metadata.distribution("pulumi_mlsched")
    for file in distribution.files or []:
        if file.name in ("mlsched", "mlsched.exe"):
            listed = Path(str(distribution.locate_file(file)))
            # `pip install --target` moves the scripts after it has listed them.
            for path in (listed, Path(__file__).parent.parent / "bin" / file.name):
                if path.is_file():
                    return path.resolve()
    raise FileNotFoundError("The mlsched program is missing. Install the pulumi_mlsched wheel again.")


def run(*arguments: str, given: str = "") -> str:
    """Returns the program's output."""
    done = subprocess.run([find(), *arguments], input=given, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        raise RuntimeError(f"`mlsched {' '.join(arguments)}` exited with {done.returncode}: {done.stderr.strip()}")
    return done.stdout
