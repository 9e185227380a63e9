/* usage: terasort generate RECORDS DATA.h5
 *        terasort sort DATA.h5 SORTED.h5
 *        terasort validate DATA.h5 SORTED.h5
 *
 * The sort benchmark: 100-byte records, of which the first 10 are a random binary key. `validate`
 * fails unless SORTED is in order and holds the records of DATA. */
#include <keyfold/keyfold.h>

#include <inttypes.h>
#include <stdlib.h>

#define FIELDS "key:bytes, value:uint8[90]"
#define SUMMARY "rows:uint64, checksum:uint64, descents:uint64, first:uint8[10], last:uint8[10]"

constexpr int KEY_BYTES = 10;
constexpr int VALUE_BYTES = 90;

/* The summary of consecutive records. */
typedef struct {
    uint64_t rows, checksum, descents;
    uint8_t first[KEY_BYTES], last[KEY_BYTES];
} summary;

static uint64_t mix_bits(uint64_t x)
{
    x = (x ^ x >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    x = (x ^ x >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return x ^ x >> 32;
}

/* A record depends only on its index, so the data is the same on any number of ranks. */
static void make_records(kf_call *, const kf_batch *batch, kf_column *results)
{
    const int64_t *ids = batch->columns[0].values;
    kf_string *keys = results[0].values;
    uint8_t (*values)[VALUE_BYTES] = results[1].values;
    for (size_t row = 0; row < batch->rows; row++) {
        uint64_t random[2] = {mix_bits(ids[row]), mix_bits(~ids[row])};
        keys[row] = kf_string_of((const char *)random, KEY_BYTES);
        memset(values[row], 'A' + (int)(ids[row] % 26), VALUE_BYTES);
        memcpy(values[row], &ids[row], sizeof ids[row]);
    }
}

static void merge_summaries(kf_call *, void *state, const void *next)
{
    summary *run = state;
    const summary *later = next;
    run->rows += later->rows;
    run->checksum += later->checksum;
    run->descents += later->descents + (memcmp(run->last, later->first, KEY_BYTES) > 0);
    memcpy(run->last, later->last, KEY_BYTES);
}

static void summarise_record(kf_call *call, const void *record, void *result)
{
    const struct {
        kf_bytes key;
        uint8_t value[VALUE_BYTES];
    } *input = record;
    if (input->key.size != KEY_BYTES) {
        kf_raise(call, "a key has %zu bytes, not %d", input->key.size, KEY_BYTES);
        return;
    }
    uint64_t words[(KEY_BYTES + VALUE_BYTES + 7) / 8] = {};
    memcpy(words, input->key.data, KEY_BYTES);
    memcpy((char *)words + KEY_BYTES, input->value, VALUE_BYTES);

    summary *output = result;
    output->rows = 1;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        output->checksum = mix_bits(output->checksum + words[i]);
    memcpy(output->first, words, KEY_BYTES);
    memcpy(output->last, words, KEY_BYTES);
}

/* Folds follow the dataset's order, so this compares every adjacent pair, across ranks too. */
static kf_status summarise_dataset(kf_rdd *records, summary *total)
{
    uint64_t rows;
    kf_status status = kf_count(records, &rows);
    if (status != KF_OK || rows == 0)
        return status;
    kf_rdd *summaries = kf_map_with(records, FIELDS, SUMMARY, summarise_record, nullptr);
    return kf_reduce_with(summaries, SUMMARY, merge_summaries, nullptr, total);
}

static void validate_sort(kf_context *kf, kf_rdd *data, kf_rdd *sorted)
{
    summary before = {}, after = {};
    if (summarise_dataset(data, &before) != KF_OK || summarise_dataset(sorted, &after) != KF_OK)
        return;
    if (after.rows != before.rows || after.checksum != before.checksum)
        kf_share_status(kf, KF_EDATA, "the output does not hold the input's records");
    else if (after.descents > 0)
        kf_share_status(kf, KF_EDATA, "the output's keys are out of order");
    else if (kf_rank(kf) == 0)
        printf("%" PRIu64 " records in order, checksum %016" PRIx64 "\n", after.rows,
               after.checksum);
}

int main(int argc, char **argv)
{
    kf_context *kf = kf_start(nullptr);
    const char *subcommand = argc == 4 ? argv[1] : "";
    if (strcmp(subcommand, "generate") == 0 && argv[2][0] &&
        !argv[2][strspn(argv[2], "0123456789")]) {
        kf_rdd *ids = kf_range(kf, strtoull(argv[2], nullptr, 10));
        kf_write(kf_map_batches(ids, "int64", FIELDS, make_records, nullptr), argv[3], nullptr);
    } else if (strcmp(subcommand, "sort") == 0) {
        kf_write(kf_sort_by_key(kf_read(kf, argv[2], nullptr), KF_ASCENDING), argv[3], nullptr);
    } else if (strcmp(subcommand, "validate") == 0) {
        validate_sort(kf, kf_read(kf, argv[2], nullptr), kf_read(kf, argv[3], nullptr));
    } else {
        kf_share_status(kf, KF_EUSAGE,
                        "usage: terasort generate RECORDS DATA.h5\n"
                        "       terasort sort DATA.h5 SORTED.h5\n"
                        "       terasort validate DATA.h5 SORTED.h5");
    }
    return kf_finish(kf);
}
