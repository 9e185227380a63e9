#include "formats/parquet/writer/shredder.h"

#include "data/null_item.h"

/* The levels of a sequence of values: the rows, or the items of one list. */
typedef struct sequence_levels {
    int16_t definition; /* of a null value */
    int16_t first_repetition, repetition;
} sequence_levels;

static size_t get_physical_width(kf_kind kind)
{
    return kind == KF_BOOL ? 1 : KF_MAX(kf_type_infos[kind].width, sizeof(int32_t));
}

/* Appends the levels of `count` scalars, or of one null or empty list. */
static kf_status append_levels(kf_shredder *self, sequence_levels levels, const uint8_t *nulls,
                               size_t count)
{
    size_t size = count * sizeof(int16_t);
    KF_TRY(kf_buffer_reserve(self->env, &self->definitions, size));
    int16_t *restrict definitions = (int16_t *)(self->definitions.data + self->definitions.size);
    self->definitions.size += size;
    for (size_t i = 0; i < count; i++)
        definitions[i] = (int16_t)(levels.definition + 1);
    for (size_t i = 0; nulls && i < count; i++)
        definitions[i] = (int16_t)(definitions[i] - nulls[i]);
    KF_TRY(kf_buffer_reserve(self->env, &self->repetitions, size));
    int16_t *restrict repetitions = (int16_t *)(self->repetitions.data + self->repetitions.size);
    self->repetitions.size += size;
    for (size_t i = 0; i < count; i++)
        repetitions[i] = levels.repetition;
    repetitions[0] = levels.first_repetition;
    return KF_OK;
}

/* These write a value for each row, and advance only past those that are not null. */
#define CONVERT_VALUES(physical_type, expression)                                                  \
    for (size_t i = 0; i < count; i++) {                                                           \
        ((physical_type *)to)[value_count] = expression;                                           \
        value_count += !kf_is_null(column, i);                                                     \
    }                                                                                              \
    return value_count

#define WIDEN_VALUES(physical_type, type)                                                          \
    CONVERT_VALUES(physical_type, ((const type *)column.values)[i])

static size_t convert_values(kf_kind kind, kf_column column, size_t count, void *restrict to)
{
    size_t value_count = 0;
    switch (kf_get_physical_kind(kind)) {
    case KF_BOOL:
        WIDEN_VALUES(uint8_t, uint8_t);
    case KF_INT8:
        WIDEN_VALUES(int32_t, int8_t); // NOLINT(bugprone-signed-char-misuse,cert-str34-c): a number
    case KF_UINT8:
        WIDEN_VALUES(int32_t, uint8_t);
    case KF_INT16:
        WIDEN_VALUES(int32_t, int16_t);
    case KF_UINT16:
        WIDEN_VALUES(int32_t, uint16_t);
    case KF_INT32:
    case KF_UINT32:
        WIDEN_VALUES(uint32_t, uint32_t);
    case KF_INT64:
    case KF_UINT64:
        WIDEN_VALUES(uint64_t, uint64_t);
    case KF_FLOAT32:
        WIDEN_VALUES(float, float);
    case KF_FLOAT64:
        WIDEN_VALUES(double, double);
    default:
        const kf_string *strings = column.values;
        CONVERT_VALUES(kf_parquet_bytes,
                       ((kf_parquet_bytes){(uint32_t)kf_string_size(&strings[i]),
                                           (const uint8_t *)kf_string_data(&strings[i])}));
    }
}

static kf_status append_scalars(kf_shredder *self, kf_kind kind, kf_column column, size_t count,
                                sequence_levels levels)
{
    if (kind == KF_NULL) {
        levels.definition--;
        return append_levels(self, levels, nullptr, count);
    }
    for (size_t i = 0; kf_is_text(kind) && i < count; i++)
        if (kf_string_size((const kf_string *)column.values + i) > INT32_MAX / 2)
            return kf_fail(self->env, KF_EDATA, "Parquet cannot store a string of 1 GiB or more");
    size_t width = get_physical_width(kind);
    KF_TRY(kf_buffer_reserve(self->env, &self->values, count * width));
    self->values.size +=
        width * convert_values(kind, column, count, self->values.data + self->values.size);
    return append_levels(self, levels, column.nulls, count);
}

static bool is_null_item(kf_kind kind, const void *array, size_t index)
{
    double item =
        kind == KF_FLOAT32 ? ((const float *)array)[index] : ((const double *)array)[index];
    uint64_t bits;
    memcpy(&bits, &item, sizeof bits);
    return kf_is_null_item(bits);
}

static kf_status append_array(kf_shredder *self, kf_type type, void *array, sequence_levels levels)
{
    uint8_t nulls[KF_BATCH_ROWS];
    for (size_t first = 0; first < type.length; first += KF_BATCH_ROWS) {
        size_t count = KF_MIN(type.length - first, KF_BATCH_ROWS);
        for (size_t i = 0; i < count; i++)
            nulls[i] = kf_is_float(type.kind) && is_null_item(type.kind, array, first + i);
        kf_column items = {(char *)array + first * kf_type_infos[type.kind].width, nulls};
        KF_TRY(append_scalars(self, type.kind, items, count, levels));
        levels.first_repetition = levels.repetition;
    }
    return KF_OK;
}

static kf_status append_sequence(kf_shredder *self, kf_type type, kf_column column, size_t count,
                                 sequence_levels levels)
{
    if (kf_is_scalar(type))
        return append_scalars(self, type.kind, column, count, levels);
    for (size_t i = 0; i < count; i++) {
        void *value = kf_get_value_pointer(column, kf_type_width(type), i);
        const kf_list *list = value;
        uint8_t is_null = kf_is_null(column, i);
        sequence_levels item_levels = {(int16_t)(levels.definition + 2), levels.first_repetition,
                                       (int16_t)(levels.repetition + 1)};
        if (is_null || (type.depth > 0 && list->count == 0))
            KF_TRY(append_levels(self, levels, &is_null, 1));
        else if (type.depth > 0)
            KF_TRY(append_sequence(self, kf_get_item_type(type), list->items, list->count,
                                   item_levels));
        else
            KF_TRY(append_array(self, type, value, item_levels));
        levels.first_repetition = levels.repetition;
    }
    return KF_OK;
}

kf_status kf_shred_column(kf_shredder *shredder, kf_type type, kf_column column, size_t row_count,
                          kf_parquet_run *run)
{
    shredder->definitions.size = shredder->repetitions.size = shredder->values.size = 0;
    size_t width = get_physical_width(type.kind);
    bool is_physical = kf_is_scalar(type) && !column.nulls && !kf_is_text(type.kind) &&
                       width == kf_type_width(type);
    KF_TRY(is_physical ? append_levels(shredder, (sequence_levels){}, nullptr, row_count)
                       : append_sequence(shredder, type, column, row_count, (sequence_levels){}));
    *run = (kf_parquet_run){.definitions = (int16_t *)shredder->definitions.data,
                            .repetitions = (int16_t *)shredder->repetitions.data,
                            .values = is_physical ? column.values : shredder->values.data,
                            .level_count = shredder->definitions.size / sizeof(int16_t),
                            .value_count = is_physical ? row_count : shredder->values.size / width};
    return KF_OK;
}

void kf_shredder_free(kf_shredder *shredder)
{
    kf_buffer_free(shredder->env, &shredder->definitions);
    kf_buffer_free(shredder->env, &shredder->repetitions);
    kf_buffer_free(shredder->env, &shredder->values);
}
