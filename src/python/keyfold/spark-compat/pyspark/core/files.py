import os

from keyfold.spark import added_files


class SparkFiles:
    """Locates this rank's copies of the files that SparkContext.addFile added."""

    @classmethod
    def get(cls, filename: str) -> str:
        return os.path.join(cls.getRootDirectory(), filename)

    @classmethod
    def getRootDirectory(cls) -> str:
        return added_files.get_root_directory()
