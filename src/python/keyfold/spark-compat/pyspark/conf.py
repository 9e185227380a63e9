from __future__ import annotations

from collections.abc import Iterable

from keyfold.spark import runtime
from pyspark.errors import PySparkRuntimeError

EXECUTOR_ENVIRONMENT_PREFIX = "spark.executorEnv."


class SparkConf:
    """Spark properties. docs/python.md lists the few that have an effect."""

    def __init__(self, loadDefaults: bool = True) -> None:
        self._properties = dict(runtime.default_properties) if loadDefaults else {}

    def set(self, key: str, value: object) -> SparkConf:
        self._properties[key] = str(value)
        return self

    def setIfMissing(self, key: str, value: object) -> SparkConf:
        return self if self.contains(key) else self.set(key, value)

    def setAll(self, pairs: Iterable[tuple[str, object]]) -> SparkConf:
        for key, value in pairs:
            self.set(key, value)
        return self

    def setMaster(self, value: str) -> SparkConf:
        return self.set("spark.master", value)

    def setAppName(self, value: str) -> SparkConf:
        return self.set("spark.app.name", value)

    def setSparkHome(self, value: str) -> SparkConf:
        return self.set("spark.home", value)

    def setExecutorEnv(
        self,
        key: str | None = None,
        value: str | None = None,
        pairs: Iterable[tuple[str, str]] | None = None,
    ) -> SparkConf:
        if (key is None) == (pairs is None):
            raise PySparkRuntimeError("setExecutorEnv takes either key and value, or pairs")
        variables = pairs if pairs is not None else [(str(key), str(value))]
        return self.setAll((EXECUTOR_ENVIRONMENT_PREFIX + name, text) for name, text in variables)

    def get(self, key: str, defaultValue: str | None = None) -> str | None:
        return self._properties.get(key, defaultValue)

    def getAll(self) -> list[tuple[str, str]]:
        return list(self._properties.items())

    def contains(self, key: str) -> bool:
        return key in self._properties

    def toDebugString(self) -> str:
        return "\n".join(f"{key}={value}" for key, value in sorted(self._properties.items()))
