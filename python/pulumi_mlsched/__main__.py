"""`python -m pulumi_mlsched` runs the `mlsched` command."""

import os
import subprocess
import sys

from ._program import find

if __name__ == "__main__":
    command = [str(find()), *sys.argv[1:]]
    # On Windows, exec returns to the shell before the command has ended.
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
