"""The keyfold-submit that pip installs. CMake installs a shell script, which starts faster."""

import os
import sys


def exec_submit() -> None:
    """Restarts the interpreter, since all ranks must compute the same hash() of a string."""
    if (os.environ.get("PYTHONHASHSEED") or "random") == "random":
        os.environ["PYTHONHASHSEED"] = "0"
    program = "from keyfold.spark.submit import main; main()"
    os.execv(sys.executable, [sys.executable, "-P", "-c", program, *sys.argv[1:]])
