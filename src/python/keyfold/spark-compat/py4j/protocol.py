from keyfold.spark.errors import Py4JError, Py4JJavaError

__all__ = ["Py4JError", "Py4JJavaError"]
