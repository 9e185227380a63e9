/* One step in three forms, to show what a user's function costs.
 *
 *     functions map|filter|reduce built-in|batch|record INPUT OUTPUT
 *
 * INPUT has the int64 fields k and v. The result is summed up in one record, so that writing it
 * takes no time. Prints the seconds that the action took. */
#include <keyfold/keyfold.h>

static const char fields[] = "k:int64, v:int64";
static const int64_t threshold = 300000000;

typedef struct pair {
    int64_t k, v;
} pair;

static void map_record(kf_call *, const void *record, void *result)
{
    const pair *from = record;
    *(pair *)result = (pair){from->k, from->v * 3 + 1};
}

static void map_batch(kf_call *, const kf_batch *batch, kf_column *results)
{
    const int64_t *from = batch->columns[1].values;
    int64_t *to = results[1].values;
    results[0] = batch->columns[0];
    for (size_t row = 0, rows = batch->rows; row < rows; row++)
        to[row] = from[row] * 3 + 1;
}

static bool test_record(kf_call *, const void *record)
{
    return *(const int64_t *)record < threshold;
}

static void test_batch(kf_call *, const kf_batch *batch, bool *keep)
{
    const int64_t *values = batch->columns[0].values;
    for (size_t row = 0, rows = batch->rows; row < rows; row++)
        keep[row] = values[row] < threshold;
}

static void add_record(kf_call *, void *state, const void *next)
{
    *(int64_t *)state += *(const int64_t *)next;
}

static void add_batch(kf_call *, const kf_column *states, const uint32_t *groups,
                      const kf_batch *batch)
{
    const int64_t *values = batch->columns[0].values;
    int64_t *sums = states[0].values;
    for (size_t row = 0, rows = batch->rows; row < rows; row++)
        sums[groups[row]] += values[row];
}

static kf_rdd *apply_step(kf_rdd *rdd, const char *step, const char *variant)
{
    bool by_batch = strcmp(variant, "batch") == 0, by_record = strcmp(variant, "record") == 0;
    if (strcmp(step, "map") == 0)
        return by_batch    ? kf_map_batches(rdd, fields, fields, map_batch, nullptr)
               : by_record ? kf_map_with(rdd, fields, fields, map_record, nullptr)
                           : kf_map(rdd, "v = v * 3 + 1");
    if (strcmp(step, "filter") == 0)
        return by_batch    ? kf_filter_batches(rdd, "v:int64", test_batch, nullptr)
               : by_record ? kf_filter_with(rdd, "v:int64", test_record, nullptr)
                           : kf_filter(rdd, "v < 300000000");
    return by_batch    ? kf_reduce_by_key_batches(rdd, "v:int64", add_batch, nullptr)
           : by_record ? kf_reduce_by_key_with(rdd, "v:int64", add_record, nullptr)
                       : kf_reduce_by_key(rdd, "sum");
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        (void)fputs("usage: functions map|filter|reduce built-in|batch|record INPUT OUTPUT\n",
                    stderr);
        return 2;
    }
    kf_context *context = kf_start(nullptr);
    kf_rdd *result = apply_step(kf_read(context, argv[3], nullptr), argv[1], argv[2]);
    double start = MPI_Wtime();
    kf_status status =
        kf_write(kf_reduce(result, "k = max(k), v = sum(v), n = count()"), argv[4], nullptr);
    if (status == KF_OK && kf_rank(context) == 0)
        printf("%f\n", MPI_Wtime() - start);
    return kf_finish(context);
}
