"""Clear errors for the parts of PySpark that keyfold lacks."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import NoReturn

SCOPE = "it implements PySpark's RDD interface only, without Hadoop, SQL or the JVM"


class UnsupportedAttributeError(NotImplementedError, AttributeError):
    """Also an AttributeError, so that hasattr() answers False."""


def reject_attribute(owner: str, name: str, reason: str = SCOPE) -> NoReturn:
    raise UnsupportedAttributeError(f"keyfold does not support {owner}.{name}: {reason}")


def create_module_getattr(module_name: str) -> Callable[[str], object]:
    return partial(reject_attribute, module_name)


class MissingModuleFinder:
    """The last finder of sys.meta_path, so it sees only modules that do not exist."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name.startswith(("pyspark.", "py4j.")):
            # Not a ModuleNotFoundError, which `from package import name` would replace.
            raise ImportError(f"keyfold does not support {name}: {SCOPE}", name=name)


def install_import_hook() -> None:
    sys.meta_path.append(MissingModuleFinder)
