__version__ = "4.1.0"
"""The release of PySpark whose behaviour this package follows."""
