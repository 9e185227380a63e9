"""As much of pyspark.sql as RDD scripts start from: a session, and files read as Rows."""

from pyspark import _unsupported
from pyspark.sql.readwriter import DataFrame, DataFrameReader
from pyspark.sql.session import SparkSession
from pyspark.sql.types import Row

__all__ = ["DataFrame", "DataFrameReader", "Row", "SparkSession"]

__getattr__ = _unsupported.create_module_getattr(__name__)
