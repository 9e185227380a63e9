from keyfold.spark.nodes.group import ResultIterable

__all__ = ["ResultIterable"]
