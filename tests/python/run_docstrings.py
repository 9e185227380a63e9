"""usage: keyfold-submit run_docstrings.py PYSPARK_DIRECTORY

Runs the examples in the docstrings of an installed PySpark's RDD class, and prints the failures.
"""

import ast
import doctest
import sys
import tempfile
from pathlib import Path

import pyspark

module = ast.parse(Path(sys.argv[1], "core/rdd.py").read_text())
rdd_class = next(node for node in module.body if getattr(node, "name", "") == "RDD")
runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS, verbose=False)
with pyspark.SparkContext("local[4]") as context, tempfile.TemporaryDirectory() as directory:
    context.setCheckpointDir(directory)
    for method in rdd_class.body:
        name = getattr(method, "name", "")
        if name and "Hadoop" not in name and "Sequence" not in name:
            names = {"sc": context, "__name__": "__main__"}
            docstring = ast.get_docstring(method) or ""
            runner.run(doctest.DocTestParser().get_doctest(docstring, names, name, None, 0))
print(f"{runner.tries} examples, {runner.failures} failures")
sys.exit(runner.failures > 0 or runner.tries == 0)
