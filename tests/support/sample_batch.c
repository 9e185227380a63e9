#include "support/sample_batch.h"

#include <math.h>

static kf_string make_string(const char *text)
{
    return kf_string_of(text, strlen(text));
}

kf_status make_sample_batch(kf_arena *arena, size_t rows, kf_batch *batch)
{
    static uint8_t last_null[] = {0, 0, 1}, middle_null[] = {0, 1, 0}, all_null[] = {1, 1, 1};
    static int32_t items[] = {4, 0, 6};
    const struct {
        kf_field field;
        kf_column column;
    } samples[] = {
        {{"i", {KF_INT64, 0, 0}}, {(int64_t[]){7, -7, 0}, last_null}},
        {{"j", {KF_INT64, 0, 0}}, {(int64_t[]){2, 0, -2}, nullptr}},
        {{"far", {KF_INT64, 0, 0}}, {(int64_t[]){INT64_MAX, INT64_MIN, (1LL << 53) + 1}, nullptr}},
        {{"u", {KF_UINT64, 0, 0}}, {(uint64_t[]){UINT64_MAX, 1ULL << 63, 5}, nullptr}},
        {{"i8", {KF_INT8, 0, 0}}, {(int8_t[]){INT8_MIN, INT8_MAX, 1}, nullptr}},
        {{"i16", {KF_INT16, 0, 0}}, {(int16_t[]){INT16_MIN, INT16_MAX, 1}, nullptr}},
        {{"i32", {KF_INT32, 0, 0}}, {(int32_t[]){INT32_MIN, INT32_MAX, 1}, nullptr}},
        {{"u8", {KF_UINT8, 0, 0}}, {(uint8_t[]){0, UINT8_MAX, 1}, nullptr}},
        {{"u16", {KF_UINT16, 0, 0}}, {(uint16_t[]){0, UINT16_MAX, 1}, nullptr}},
        {{"u32", {KF_UINT32, 0, 0}}, {(uint32_t[]){0, UINT32_MAX, 1}, nullptr}},
        {{"x", {KF_FLOAT64, 0, 0}}, {(double[]){2.5, -0.75, 0}, last_null}},
        {{"odd", {KF_FLOAT64, 0, 0}}, {(double[]){NAN, -INFINITY, 0x1p53}, nullptr}},
        {{"f", {KF_FLOAT32, 0, 0}}, {(float[]){0.1F, -2, 16}, nullptr}},
        {{"p", {KF_BOOL, 0, 0}}, {(uint8_t[]){1, 0, 0}, last_null}},
        {{"s", {KF_STRING, 0, 0}},
         {(kf_string[]){make_string("a-b-c"), make_string(" Größe über alle Maße "),
                        make_string("")},
          last_null}},
        {{"d", {KF_STRING, 0, 0}},
         {(kf_string[]){make_string("12"), make_string(" -3 "), make_string("1.5")}, nullptr}},
        {{"b", {KF_BYTES, 0, 0}},
         {(kf_string[]){make_string("ab"), kf_string_of("\xff\0A", 3), make_string("")}, nullptr}},
        {{"v", {KF_FLOAT32, 2, 0}}, {(float[]){1, 2, -3, 0, 0, 0}, last_null}},
        {{"l", {KF_INT32, 0, 1}}, {(kf_list[SAMPLE_PERIOD]){{{items, middle_null}, 3}}, last_null}},
        {{"n", {KF_NULL, 0, 0}}, {(uint8_t[SAMPLE_PERIOD]){}, all_null}},
    };
    kf_schema *schema = kf_schema_new(arena, KF_COUNT_OF(samples), 1);
    uint32_t *selection = kf_arena_array(arena, rows, sizeof *selection);
    if (!schema || !selection)
        return KF_ENOMEM;
    kf_column columns[KF_COUNT_OF(samples)];
    for (size_t i = 0; i < schema->count; i++) {
        schema->fields[i] = samples[i].field;
        columns[i] = samples[i].column;
    }
    for (size_t row = 0; row < rows; row++)
        selection[row] = row % SAMPLE_PERIOD;
    return kf_batch_gather(arena, &(kf_batch){schema, columns, SAMPLE_PERIOD, 0}, selection, rows,
                           batch);
}
