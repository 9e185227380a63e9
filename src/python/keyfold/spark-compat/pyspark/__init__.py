"""PySpark's RDD interface on keyfold. Only keyfold-submit puts this package on sys.path.

Public names, parameters included, are PySpark's, since scripts use them.
"""

from pyspark import _unsupported
from pyspark.accumulators import Accumulator, AccumulatorParam
from pyspark.conf import SparkConf
from pyspark.core.broadcast import Broadcast
from pyspark.core.context import SparkContext
from pyspark.core.files import SparkFiles
from pyspark.core.rdd import RDD, RDDBarrier
from pyspark.serializers import CPickleSerializer, MarshalSerializer
from pyspark.sql.types import Row
from pyspark.storagelevel import StorageLevel
from pyspark.taskcontext import BarrierTaskContext, TaskContext
from pyspark.version import __version__

__all__ = [
    "RDD",
    "Accumulator",
    "AccumulatorParam",
    "BarrierTaskContext",
    "Broadcast",
    "CPickleSerializer",
    "MarshalSerializer",
    "RDDBarrier",
    "Row",
    "SparkConf",
    "SparkContext",
    "SparkFiles",
    "StorageLevel",
    "TaskContext",
    "__version__",
]

_unsupported.install_import_hook()
__getattr__ = _unsupported.create_module_getattr(__name__)
