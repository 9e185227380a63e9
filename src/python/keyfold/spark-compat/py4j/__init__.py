"""Only the exception classes of Py4J, which PySpark scripts catch."""
