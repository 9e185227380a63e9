"""RDD.pipe: filters a partition through a child process."""

from __future__ import annotations

import shlex
import subprocess
import tempfile
from collections.abc import Iterable, Iterator

from pyspark.errors import PySparkRuntimeError


def pipe_records(
    command: str, environment: dict[str, str], checks_exit_status: bool, records: Iterable[object]
) -> Iterator[str]:
    # A file, and not a pipe fed by a thread, since only one thread may read from the library.
    with tempfile.TemporaryFile() as input_file:
        input_file.writelines(f"{record!s}".rstrip("\n").encode() + b"\n" for record in records)
        input_file.seek(0)
        with subprocess.Popen(
            shlex.split(command), env=environment, stdin=input_file, stdout=subprocess.PIPE
        ) as process:
            for line in process.stdout or ():
                yield line.rstrip(b"\n").decode()
    if checks_exit_status and process.returncode:
        raise PySparkRuntimeError(
            f"Pipe function `{command}` exited with error code {process.returncode}."
        )
