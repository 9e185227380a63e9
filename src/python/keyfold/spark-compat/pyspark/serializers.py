"""Names that scripts pass to SparkContext. keyfold has one encoding, so they have no effect."""


class Serializer:
    pass


class CPickleSerializer(Serializer):
    pass


class MarshalSerializer(Serializer):
    pass


PickleSerializer = CloudPickleSerializer = CPickleSerializer
