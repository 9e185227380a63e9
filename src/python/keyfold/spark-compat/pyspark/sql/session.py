from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from pyspark._unsupported import reject_attribute
from pyspark.conf import SparkConf
from pyspark.core.context import SparkContext
from pyspark.sql.readwriter import DataFrameReader, format_option


class Builder:
    def __init__(self) -> None:
        self._conf = SparkConf(loadDefaults=False)

    def __get__(self, instance: object, owner: type) -> Builder:
        """Each use of SparkSession.builder starts a new one."""
        return Builder()

    def config(
        self,
        key: str | None = None,
        value: object = None,
        conf: SparkConf | None = None,
        *,
        map: Mapping[str, object] | None = None,
    ) -> Builder:
        properties = dict(conf.getAll()) if conf else map or {str(key): value}
        self._conf.setAll((name, format_option(item)) for name, item in properties.items())
        return self

    def master(self, master: str) -> Builder:
        return self.config("spark.master", master)

    def appName(self, name: str) -> Builder:
        return self.config("spark.app.name", name)

    def enableHiveSupport(self) -> Builder:
        """Has no effect, since it concerns only SQL."""
        return self

    def getOrCreate(self) -> SparkSession:
        session = SparkSession.getActiveSession()
        session = session or SparkSession(SparkContext.getOrCreate(self._conf))
        session.conf.setAll(self._conf.getAll())
        return session


class SparkSession:
    builder = Builder()
    _latest_session: ClassVar[SparkSession | None] = None

    def __init__(self, sparkContext: SparkContext) -> None:
        self.sparkContext = sparkContext
        self.version = sparkContext.version
        self.conf = sparkContext.getConf()
        SparkSession._latest_session = self

    @classmethod
    def getActiveSession(cls) -> SparkSession | None:
        session = SparkSession._latest_session
        return session if session and not session.sparkContext._is_stopped else None

    @property
    def read(self) -> DataFrameReader:
        return DataFrameReader(self.sparkContext)

    def stop(self) -> None:
        self.sparkContext.stop()

    def __enter__(self) -> SparkSession:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            reject_attribute("SparkSession", name)
