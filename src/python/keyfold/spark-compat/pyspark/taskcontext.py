from __future__ import annotations

from typing import NoReturn

from keyfold.spark import runtime
from keyfold.spark.errors import create_unsupported_error


class TaskContext:
    """Describes the running task. keyfold never retries one."""

    @classmethod
    def get(cls) -> TaskContext | None:
        return cls() if runtime.is_in_job else None

    def partitionId(self) -> int:
        return runtime.partition_index

    def stageId(self) -> int:
        return runtime.job_id

    def attemptNumber(self) -> int:
        return 0

    def taskAttemptId(self) -> int:
        return runtime.job_id << 32 | runtime.partition_index

    def getLocalProperty(self, key: str) -> str | None:
        return runtime.local_properties.get(key)

    def cpus(self) -> int:
        return 1

    def resources(self) -> dict[str, object]:
        return {}


class BarrierTaskContext(TaskContext):
    @classmethod
    def get(cls) -> NoReturn:
        reason = "a rank runs its partitions sequentially, so they cannot wait for each other"
        raise create_unsupported_error("BarrierTaskContext", reason)
