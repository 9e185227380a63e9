"""The runtime of keyfold-submit. The PySpark interface on top of it is in ../spark-compat.

Rank 0 runs the script, as the *driver*. Every rank, rank 0 included, is also an *executor*. The
driver describes each RDD as a node of a plan, and an action broadcasts a *job*, which all
executors run together.
"""
