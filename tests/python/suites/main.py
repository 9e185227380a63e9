"""Runs pytest as the script of keyfold-submit, so that the suites here can use pyspark."""

import sys

import pytest
from pyspark import SparkContext


class Fixtures:
    @pytest.fixture
    def context(self):
        with SparkContext("local[4]", "tests") as created:
            yield created


sys.exit(pytest.main(sys.argv[1:], plugins=[Fixtures()]))
