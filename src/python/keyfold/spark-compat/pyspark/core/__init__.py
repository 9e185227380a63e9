"""SparkContext and RDD. RDD is the last of a chain of classes, each with one file of methods."""
