"""The kinds of node. Each file has one family of RDD operations."""
