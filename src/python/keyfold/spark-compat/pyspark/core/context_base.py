"""SparkContext's configuration, life cycle, added files and job properties."""

from __future__ import annotations

import getpass
import os
import re
import time
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from keyfold.spark import added_files, driver, runtime
from keyfold.spark.errors import create_job_error
from keyfold.spark.input_files import resolve_path
from pyspark._unsupported import reject_attribute
from pyspark.conf import EXECUTOR_ENVIRONMENT_PREFIX, SparkConf
from pyspark.errors import PySparkRuntimeError
from pyspark.version import __version__

NO_SCHEDULER = "jobs run one at a time, to completion, without a scheduler"
USE_PROFILE = "set KEYFOLD_PROFILE instead"
UNSUPPORTED_METHODS = {
    "cancelAllJobs": NO_SCHEDULER,
    "cancelJobGroup": NO_SCHEDULER,
    "cancelJobsWithTag": NO_SCHEDULER,
    "statusTracker": NO_SCHEDULER,
    "show_profiles": USE_PROFILE,
    "dump_profiles": USE_PROFILE,
}


def set_environment(variables: Mapping[str, str]) -> None:
    os.environ.update(variables)


class ContextBase:
    version = __version__
    uiWebUrl = None

    def __init__(self, conf: SparkConf) -> None:
        self._conf = conf.setIfMissing("spark.master", "local[*]")
        self._is_stopped = False
        self._checkpoint_directory: str | None = None
        self._job_tags: set[str] = set()
        self.master = conf.get("spark.master") or ""
        self.appName = conf.get("spark.app.name")
        self.sparkHome = conf.get("spark.home")
        self.startTime = int(time.time() * 1000)
        self.applicationId = f"keyfold-{self.startTime}"
        self.resources: dict[str, object] = {}
        self.listFiles: list[str] = []
        self.listArchives: list[str] = []
        self.environment = {
            name.removeprefix(EXECUTOR_ENVIRONMENT_PREFIX): value
            for name, value in conf.getAll()
            if name.startswith(EXECUTOR_ENVIRONMENT_PREFIX)
        }
        driver.send_command(set_environment, self.environment)
        for path in filter(None, (conf.get("spark.files") or "").split(",")):
            self.addFile(path)
        for path in filter(None, (conf.get("spark.submit.pyFiles") or "").split(",")):
            self.addPyFile(path)

    def _require_active(self) -> None:
        if self._is_stopped:
            raise create_job_error("Cannot call methods on a stopped SparkContext")

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def __reduce__(self) -> NoReturn:
        raise PySparkRuntimeError(
            "It appears that you are attempting to reference SparkContext from a broadcast "
            "variable, action, or transformation. Only the driver can use it."
        )

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in UNSUPPORTED_METHODS:
                reject_attribute("SparkContext", name, UNSUPPORTED_METHODS[name])
            if re.search("[Hh]adoop|sequenceFile|^_j|^_gateway", name):
                reject_attribute("SparkContext", name)
            message = f"'SparkContext' object has no attribute {name!r}"
            raise AttributeError(message, name=name, obj=self)

    @property
    def defaultParallelism(self) -> int:
        """spark.default.parallelism, or else the N of local[N], or else the number of ranks."""
        if configured := self._conf.get("spark.default.parallelism"):
            return int(configured)
        if match := re.fullmatch(r"local(?:\[(\d+)(?:,\s*\d+)?\])?", self.master):
            return int(match[1] or 1)
        return runtime.context.rank_count

    @property
    def defaultMinPartitions(self) -> int:
        return min(self.defaultParallelism, 2)

    def getConf(self) -> SparkConf:
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    @classmethod
    def setSystemProperty(cls, key: str, value: str) -> None:
        runtime.default_properties[key] = value

    @classmethod
    def getSystemProperty(cls, key: str) -> str | None:
        return runtime.default_properties.get(key)

    def setLogLevel(self, logLevel: str) -> None:
        """Has no effect: keyfold writes no log."""

    def sparkUser(self) -> str:
        return os.environ.get("SPARK_USER") or getpass.getuser()

    def setCheckpointDir(self, dirName: str) -> None:
        self._checkpoint_directory = os.path.join(resolve_path(dirName), os.urandom(16).hex())
        os.makedirs(self._checkpoint_directory)

    def getCheckpointDir(self) -> str | None:
        return self._checkpoint_directory and f"file:{self._checkpoint_directory}"

    def addFile(self, path: str, recursive: bool = False) -> None:
        path = resolve_path(path)
        if os.path.isdir(path) and not recursive:
            raise create_job_error(f"Added file file:{path} is a directory; pass recursive=True")
        driver.submit_job(partial(added_files.copy_file, path))
        self.listFiles.append(f"file:{path}")

    def addPyFile(self, path: str) -> None:
        self.addFile(path)
        driver.submit_job(partial(added_files.add_import_path, os.path.basename(path)))

    def addArchive(self, path: str) -> None:
        """`path` may end in #NAME, the directory to unpack it into."""
        path, _, name = resolve_path(path).partition("#")
        driver.submit_job(partial(added_files.unpack_archive, path, name or os.path.basename(path)))
        self.listArchives.append(f"file:{path}")

    def setLocalProperty(self, key: str, value: str | None) -> None:
        if value is None:
            driver.local_properties.pop(key, None)
        else:
            driver.local_properties[key] = value

    def getLocalProperty(self, key: str) -> str | None:
        return driver.local_properties.get(key)

    def setJobDescription(self, value: str | None) -> None:
        self.setLocalProperty("spark.job.description", value)

    def setInterruptOnCancel(self, interruptOnCancel: bool) -> None:
        self.setLocalProperty("spark.job.interruptOnCancel", str(interruptOnCancel).lower())

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        self.setLocalProperty("spark.jobGroup.id", groupId)
        self.setJobDescription(description)
        self.setInterruptOnCancel(interruptOnCancel)

    def addJobTag(self, tag: str) -> None:
        self._job_tags.add(tag)

    def removeJobTag(self, tag: str) -> None:
        self._job_tags.discard(tag)

    def getJobTags(self) -> set[str]:
        return set(self._job_tags)

    def clearJobTags(self) -> None:
        self._job_tags.clear()
