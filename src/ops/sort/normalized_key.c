#include "ops/sort/normalized_key.h"

constexpr int BYTES_PER_WORD = 7;
/* A text word's last byte is 0 for a null, otherwise 1 + the remaining bytes, capped at this
 * value. */
constexpr int HAS_MORE_BYTES = BYTES_PER_WORD + 2;

static kf_type get_key_type(const kf_schema *schema, kf_sort_order order, kf_key_cursor cursor)
{
    return schema->fields[order.keys[cursor.key_index].field].type;
}

bool kf_can_normalize_key(const kf_schema *schema, kf_sort_order order, kf_key_cursor cursor)
{
    return kf_is_scalar(get_key_type(schema, order, cursor));
}

static inline uint64_t encode_text_word(const kf_string *string, size_t offset)
{
    bool is_short = kf_string_is_short(string);
    size_t size = kf_string_size(string);
    size_t remaining = size - KF_MIN(offset, size);
    /* To avoid reading past the end, read the last 8 bytes and shift them. */
    size_t last = (is_short ? sizeof *string : size) - sizeof(uint64_t);
    size_t start = KF_MIN(offset, last);
    uint64_t word;
    memcpy(&word, (is_short ? string->bytes : string->borrowed) + start, sizeof word);
    word = __builtin_bswap64(word) << 8 * KF_MIN(offset - start, BYTES_PER_WORD);
    word &= ~(UINT64_MAX >> 8 * KF_MIN(remaining, BYTES_PER_WORD));
    return word | KF_MIN(remaining + 1, HAS_MORE_BYTES);
}

static void encode_number_words(kf_kind kind, const void *values, const uint32_t *rows,
                                size_t count, uint64_t *words)
{
    uint64_t gathered[256];
    if (!rows)
        kf_normalize_numbers(kind, values, count, words);
    for (size_t first = 0; rows && first < count; first += KF_COUNT_OF(gathered)) {
        size_t chunk_size = KF_MIN(count - first, KF_COUNT_OF(gathered));
        kf_gather_values(gathered, values, rows + first, chunk_size,
                         kf_type_width(kf_make_scalar_type(kind)));
        kf_normalize_numbers(kind, gathered, chunk_size, words + first);
    }
}

void kf_compute_key_words(const kf_batch *records, kf_sort_order order, kf_key_cursor cursor,
                          const uint32_t *rows, size_t count, uint64_t *words)
{
    kf_sort_key sort_key = order.keys[cursor.key_index];
    kf_kind kind = records->schema->fields[sort_key.field].type.kind;
    kf_column column = records->columns[sort_key.field];
    if (kf_is_text(kind))
        for (size_t i = 0; i < count; i++)
            words[i] = encode_text_word((const kf_string *)column.values + (rows ? rows[i] : i),
                                        cursor.offset);
    else if (cursor.offset == 0)
        encode_number_words(kind, column.values, rows, count, words);
    else
        for (size_t i = 0; i < count; i++)
            words[i] = 1;
    if (column.nulls)
        for (size_t i = 0; i < count; i++)
            words[i] &= (uint64_t)column.nulls[rows ? rows[i] : i] - 1;
    if (sort_key.descending)
        for (size_t i = 0; i < count; i++)
            words[i] = ~words[i];
}

kf_key_cursor kf_advance_key_cursor(const kf_schema *schema, kf_sort_order order,
                                    kf_key_cursor cursor, uint64_t word)
{
    word = order.keys[cursor.key_index].descending ? ~word : word;
    if (kf_is_text(get_key_type(schema, order, cursor).kind)) {
        if ((word & 0xff) == HAS_MORE_BYTES)
            return (kf_key_cursor){cursor.key_index, cursor.offset + BYTES_PER_WORD};
    } else if (word == 0 && cursor.offset == 0) {
        return (kf_key_cursor){cursor.key_index, 1};
    }
    return (kf_key_cursor){cursor.key_index + 1, 0};
}

static size_t get_common_prefix_size(const char *a, const char *b, size_t max_size)
{
    if (memcmp(a, b, max_size) == 0)
        return max_size;
    size_t size = 0;
    while (a[size] == b[size])
        size++;
    return size;
}

kf_key_cursor kf_skip_common_prefix(const kf_batch *records, kf_sort_order order,
                                    kf_key_cursor cursor, const uint32_t *rows, size_t count)
{
    if (!kf_is_text(get_key_type(records->schema, order, cursor).kind))
        return cursor;
    const kf_string *strings = records->columns[order.keys[cursor.key_index].field].values;
    const kf_string *first = &strings[rows ? rows[0] : 0];
    size_t prefix_size = kf_string_size(first);
    for (size_t i = 1; i < count && prefix_size > cursor.offset; i++) {
        const kf_string *other = &strings[rows ? rows[i] : i];
        size_t max_size = KF_MIN(prefix_size, kf_string_size(other)) - cursor.offset;
        prefix_size =
            cursor.offset + get_common_prefix_size(kf_string_data(first) + cursor.offset,
                                                   kf_string_data(other) + cursor.offset, max_size);
    }
    return (kf_key_cursor){cursor.key_index, KF_MAX(prefix_size, cursor.offset)};
}
