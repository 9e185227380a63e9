"""The exception classes that PySpark raises on the driver."""


class PySparkException(Exception):
    pass


class PySparkRuntimeError(PySparkException, RuntimeError):
    pass


class PySparkValueError(PySparkException, ValueError):
    pass


class AnalysisException(PySparkException):
    pass
