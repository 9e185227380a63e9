"""keyfold-submit: runs a script on rank 0, with `import pyspark` giving keyfold's package."""

from __future__ import annotations

import argparse
import atexit
import os
import runpy
import signal
import sys
from typing import NoReturn

from keyfold import _native
from keyfold.spark import executor, runtime
from keyfold.spark.errors import PACKAGE_DIRECTORY, format_user_traceback
from keyfold.spark.keys import hash_opaque_key, normalize_key
from keyfold.spark.serialization import dump_object, load_object

EXIT_INTERRUPTED = 128 + signal.SIGINT

PROPERTY_OPTIONS = {
    "--master": ("spark.master", "local[N] sets the default parallelism to N"),
    "--name": ("spark.app.name", "the application's name"),
    "--py-files": ("spark.submit.pyFiles", "comma-separated paths for SparkContext.addPyFile"),
    "--files": ("spark.files", "comma-separated paths for SparkContext.addFile"),
}
RESOURCE_OPTIONS = [
    "--deploy-mode",
    "--driver-cores",
    "--driver-memory",
    "--executor-cores",
    "--executor-memory",
    "--num-executors",
    "--total-executor-cores",
]


def parse_property(text: str) -> tuple[str, str]:
    name, separator, value = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, got {text!r}")
    return name, value


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="keyfold-submit",
        usage="[mpirun -n RANKS] %(prog)s [OPTION]... SCRIPT [ARGUMENT]...",
        description="Runs a PySpark script that uses RDDs, with no JVM.",
        epilog="KEYFOLD_MEMORY and KEYFOLD_SCRATCH set a rank's budget and its spill directory. "
        f"These options of spark-submit are accepted and ignored: {', '.join(RESOURCE_OPTIONS)}.",
        allow_abbrev=False,
    )
    parser.add_argument("script", metavar="SCRIPT", help="a Python file")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=f"%(prog)s {_native.version}")
    parser.add_argument(
        "-c", "--conf", action="append", type=parse_property, default=[], metavar="NAME=VALUE",
        help="a property of SparkConf",
    )  # fmt: skip
    for option, (name, description) in PROPERTY_OPTIONS.items():
        parser.add_argument(option, dest=name, metavar="VALUE", help=description)
    for option in RESOURCE_OPTIONS:
        parser.add_argument(option, help=argparse.SUPPRESS)
    return parser


def configure_script(arguments: list[str]) -> str:
    """Sets sys.argv, sys.path and the default properties. Returns the script's path."""
    parser = create_parser()
    options = parser.parse_args(arguments)
    script: str = options.script
    if not os.path.isfile(script):
        parser.error(f"the script {script} is not a file")
    runtime.default_properties.update({"spark.app.name": os.path.basename(script)})
    runtime.default_properties.update(options.conf)
    for name, _ in PROPERTY_OPTIONS.values():
        if (value := getattr(options, name)) is not None:
            runtime.default_properties[name] = value
    # argparse would drop a "--" among the script's arguments.
    first_index = len(arguments) - len(options.arguments)
    sys.argv[:] = arguments[first_index - 1 - (arguments[first_index - 1] == "--") :]
    sys.path.insert(1, os.path.dirname(os.path.realpath(script)))
    # A script may import these before it creates a context.
    for path in filter(None, runtime.default_properties.get("spark.submit.pyFiles", "").split(",")):
        sys.path.insert(2, os.path.abspath(os.path.dirname(path) if path.endswith(".py") else path))
    return script


def run_script(path: str) -> int:
    try:
        runpy.run_path(path, run_name="__main__")
    except (Exception, KeyboardInterrupt) as error:
        if sys.excepthook is sys.__excepthook__:
            sys.stdout.flush()
            sys.stderr.write(format_user_traceback(error))
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        return EXIT_INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
    return 0


def stop_executors(driver_process_id: int) -> None:
    if os.getpid() != driver_process_id:  # a child that the script forked
        return
    executor.broadcast_message(b"")
    if exit_status := runtime.context.finish():
        sys.stdout.flush()
        os._exit(exit_status)


def main() -> NoReturn:
    context = runtime.context = _native.Context.start()
    try:
        context.share_status(True)
    except _native.Error:  # invalid settings, which finish() prints once
        sys.exit(context.finish())
    _native.set_codec_hooks(dump_object, load_object, normalize_key, hash_opaque_key)
    sys.path.insert(0, os.path.join(PACKAGE_DIRECTORY, "spark-compat"))
    if context.rank > 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        executor.serve_jobs()
        context.finish()
        sys.exit(0)
    # Registered first, so it runs last: after the script's threads and exit handlers.
    atexit.register(stop_executors, os.getpid())
    sys.exit(run_script(configure_script(sys.argv[1:])))
