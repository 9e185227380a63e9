"""keyfold for Python: Spark's pair RDDs on MPI.

>>> keyfold.read("goals.csv").reduce_by_key("sum").to_pandas()
"""

from keyfold._functions import *  # noqa: F403 - generated: read, range, inspect, ...
from keyfold._native import Error as Error
from keyfold._native import version as _version
from keyfold.context import Context as Context
from keyfold.context import from_arrow as from_arrow
from keyfold.context import from_numpy as from_numpy
from keyfold.context import from_pandas as from_pandas
from keyfold.context import get_default_context as get_default_context
from keyfold.dataset import Dataset as Dataset
from keyfold.dataset import Field as Field

__version__ = _version
