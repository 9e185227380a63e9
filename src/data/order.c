/* Comparison of values and of records. */
#include "base/cpu.h"
#include "base/name_list.h"
#include "base/provenance.h"
#include "data/cast.h"
#include "data/compare.h"
#include "data/field_map.h"

#define SIGN_BIT (UINT64_C(1) << 63)

static inline uint64_t normalize_float(uint64_t bits)
{
    const uint64_t infinity = UINT64_C(0x7ff) << 52;
    uint64_t magnitude = bits & ~SIGN_BIT;
    uint64_t word = bits & SIGN_BIT ? SIGN_BIT - magnitude : SIGN_BIT + magnitude;
    return magnitude > infinity ? SIGN_BIT + infinity + 1 : word;
}

KF_ALWAYS_INLINE void normalize_wide_numbers(kf_kind kind, const void *values, size_t count,
                                             uint64_t *normalized_keys)
{
    uint64_t sign_flip = kf_is_signed(kind) ? SIGN_BIT : 0;
    bool is_float = kf_is_float(kind);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, (const uint64_t *)values + i, sizeof bits);
        normalized_keys[i] = is_float ? normalize_float(bits) : bits ^ sign_flip;
    }
}
KF_DEFINE_AVX2_CLONE(void, normalize_wide_numbers,
                     (kf_kind kind, const void *values, size_t count, uint64_t *normalized_keys),
                     kind, values, count, normalized_keys)

void kf_normalize_numbers(kf_kind kind, const void *values, size_t count, uint64_t *normalized_keys)
{
    kind = kf_get_physical_kind(kind);
    if (kf_type_width(kf_make_scalar_type(kind)) < sizeof *normalized_keys) {
        kf_widen_numbers(kind, values, count, normalized_keys);
        values = normalized_keys;
    }
    KF_DISPATCH(normalize_wide_numbers, kind, values, count, normalized_keys);
}

static int compare_words(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

int kf_compare_strings(const kf_string *a, const kf_string *b)
{
    if (kf_string_is_short(a) && kf_string_is_short(b)) {
        /* The size is the last byte, so it only breaks ties between a string and its NUL-padded
         * extension. */
        size_t word = a->words[0] == b->words[0];
        return compare_words(__builtin_bswap64(a->words[word]), __builtin_bswap64(b->words[word]));
    }
    size_t a_size = kf_string_size(a);
    size_t b_size = kf_string_size(b);
    int order = memcmp(kf_string_data(a), kf_string_data(b), KF_MIN(a_size, b_size));
    return order ? order : compare_words(a_size, b_size);
}

static int compare_sequences(kf_type item, const kf_list *a, const kf_list *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        int order = kf_compare_values(item, a->items, i, b->items, i);
        if (order)
            return order;
    }
    return compare_words(a->count, b->count);
}

int kf_compare_values(kf_type type, kf_column a, size_t a_row, kf_column b, size_t b_row)
{
    if (kf_is_null(a, a_row) || kf_is_null(b, b_row))
        return kf_is_null(b, b_row) - kf_is_null(a, a_row);
    size_t width = kf_type_width(type);
    void *x = kf_get_value_pointer(a, width, a_row);
    void *y = kf_get_value_pointer(b, width, b_row);
    if (type.depth)
        return compare_sequences(kf_get_item_type(type), x, y);
    if (type.length)
        return compare_sequences(kf_make_scalar_type(type.kind),
                                 &(kf_list){{x, nullptr}, type.length},
                                 &(kf_list){{y, nullptr}, type.length});
    if (kf_is_text(type.kind))
        return kf_compare_strings(x, y);
    uint64_t normalized_keys[2];
    kf_normalize_numbers(type.kind, x, 1, &normalized_keys[0]);
    kf_normalize_numbers(type.kind, y, 1, &normalized_keys[1]);
    return compare_words(normalized_keys[0], normalized_keys[1]);
}

int kf_compare_rows(kf_sort_order order, const kf_batch *a, size_t a_row, const kf_batch *b,
                    size_t b_row)
{
    for (size_t i = 0; i < order.count; i++) {
        size_t field = order.keys[i].field;
        int result = kf_compare_values(a->schema->fields[field].type, a->columns[field], a_row,
                                       b->columns[field], b_row);
        if (result)
            return (result < 0) != order.keys[i].descending ? -1 : 1;
    }
    return 0;
}

kf_status kf_parse_sort_order(kf_arena *arena, const kf_schema *schema, const char *text,
                              kf_sort_order *order)
{
    kf_name_value *names;
    KF_TRY(kf_split_names(arena, text, ':', &names, &order->count));
    kf_sort_key *keys = kf_arena_zeroed(arena, order->count, sizeof *keys);
    if (!keys)
        return KF_ENOMEM;
    order->keys = keys;
    kf_field_map field_map;
    KF_TRY(kf_field_map_init(&field_map, arena, schema, schema->count));
    for (size_t i = 0; i < order->count; i++) {
        const char *direction = names[i].value ? names[i].value : "asc";
        keys[i].descending = strcmp(direction, "desc") == 0;
        if (!keys[i].descending && strcmp(direction, "asc") != 0)
            return kf_fail(arena->env, KF_EUSAGE,
                           "\"%s:%s\": the direction is asc or desc; a name with a colon goes in "
                           "`backquotes`",
                           names[i].name, direction);
        KF_TRY(kf_field_map_find(arena->env, &field_map, names[i].name, &keys[i].field));
        KF_TRY(kf_declare_use(arena->env, schema->fields[keys[i].field].provenance, KF_USE_ORDER));
    }
    return KF_OK;
}
