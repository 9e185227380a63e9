"""Writes minimal Parquet files from explicit levels, including legacy and invalid layouts.

A file has one row group, and each leaf one uncompressed PLAIN page. Field ids and enum values are
those of the format's parquet.thrift.
"""

import struct

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED = range(8)
REQUIRED, OPTIONAL, REPEATED = range(3)
UTF8, MAP, MAP_KEY_VALUE, LIST, ENUM, DECIMAL, DATE, TIME_MILLIS, TIME_MICROS = range(9)
TIMESTAMP_MILLIS, TIMESTAMP_MICROS, UINT_8, UINT_16, UINT_32, UINT_64, INT_8, INT_16 = range(9, 17)
JSON, BSON, INTERVAL = range(19, 22)
UNKNOWN, UUID, FLOAT16 = {11: {}}, {14: {}}, {15: {}}
PLAIN, RLE = 0, 3


class Int64(int):
    pass


THRIFT_TYPES = {int: 5, Int64: 6, str: 8, list: 9, dict: 12}


def encode_varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + encode_varint(value >> 7)


def encode_thrift(value):
    """The compact protocol. A struct is a dictionary by field id, in which None is absent."""
    if isinstance(value, int):
        return encode_varint(value << 1 ^ value >> 63)
    if isinstance(value, str):
        return encode_varint(len(value.encode())) + value.encode()
    if isinstance(value, list):
        header = bytes([0xF0 | THRIFT_TYPES[type(value[0])]]) + encode_varint(len(value))
        return header + b"".join(map(encode_thrift, value))
    encoded, previous_id = b"", 0
    for field_id, member in sorted(value.items()):
        if member is not None:
            encoded += bytes([(field_id - previous_id) << 4 | THRIFT_TYPES[type(member)]])
            encoded += encode_thrift(member)
            previous_id = field_id
    return encoded + b"\0"


def encode_levels(levels):
    if levels is None:
        return b""
    runs = b"".join(bytes([2, level]) for level in levels)
    return struct.pack("<I", len(runs)) + runs


def encode_values(physical_type, values):
    if physical_type == BYTE_ARRAY:
        return b"".join(struct.pack("<I", len(value)) + value for value in values)
    if physical_type == FIXED:
        return b"".join(values)
    if physical_type == INT96:
        return b"".join(struct.pack("<qi", *value) for value in values)
    code = {INT32: "i", INT64: "q", FLOAT: "f", DOUBLE: "d"}[physical_type]
    return struct.pack(f"<{len(values)}{code}", *values)


def make_leaf(name, physical_type, values, annotation=None, repetition=REQUIRED, **options):
    """Returns [(schema element, page)]. Options: definitions, repetitions, scale and precision."""
    element = {1: physical_type, 2: len(values[0]) if physical_type == FIXED else None}
    element |= {3: repetition, 4: name, 7: options.get("scale"), 8: options.get("precision")}
    element[10 if isinstance(annotation, dict) else 6] = annotation
    definitions = options.get("definitions")
    data = encode_levels(options.get("repetitions")) + encode_levels(definitions)
    data += encode_values(physical_type, values)
    return [(element, (len(definitions or values), data))]


def make_group(name, repetition, annotation, *children):
    element = {3: repetition, 4: name, 5: len(children), 6: annotation}
    return [(element, None), *(node for child in children for node in child)]


def write_parquet(path, row_count, *fields):
    nodes = make_group("schema", None, None, *fields)
    content, chunks = b"PAR1", []
    for element, (level_count, data) in (node for node in nodes if node[1]):
        header = {1: 0, 2: len(data), 3: len(data), 5: {1: level_count, 2: PLAIN, 3: RLE, 4: RLE}}
        page = encode_thrift(header) + data
        size, offset = Int64(len(page)), Int64(len(content))
        metadata = {1: element[1], 2: [PLAIN], 3: [element[4]], 4: 0, 5: Int64(level_count)}
        chunks.append({2: offset, 3: metadata | {6: size, 7: size, 9: offset}})
        content += page
    row_group = {1: chunks, 2: Int64(len(content)), 3: Int64(row_count)}
    schema = [element for element, _ in nodes]
    footer = encode_thrift({1: 1, 2: schema, 3: Int64(row_count), 4: [row_group]})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content + footer + struct.pack("<I", len(footer)) + b"PAR1")
