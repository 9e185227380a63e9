/* Folds with user-defined functions: keyfold/folds.h. Each is compared with a serial computation,
 * with few keys (which combine map-side) and with many, under a large and a small budget. */
#include "support/support.h"

#include <stdlib.h>

static const struct {
    int64_t rows, keys;
    size_t memory;
} sizes[] = {{0, 1, 0}, {1, 1, 0}, {6000, 7, 0}, {30000, 12000, 0}, {30000, 3000, 256 << 10}};

/* k, id */
static kf_rdd *make_keyed_dataset(size_t size)
{
    reopen_context(&(kf_options){.memory = sizes[size].memory});
    char key[40];
    snprintf(key, sizeof key, "k = id %% %d", (int)sizes[size].keys);
    return kf_key_by(kf_map(kf_range(test_context, sizes[size].rows), key), "k");
}

static void *collect_in_key_order(kf_rdd *rdd, size_t size, const char *input_type)
{
    void *records;
    size_t count;
    assert_ok(kf_collect_all(kf_sort_by_key(rdd, KF_ASCENDING), input_type, &records, &count));
    ck_assert_uint_eq(count, KF_MIN(sizes[size].rows, sizes[size].keys));
    return records;
}

/* x -> scale * x + shift. Composing these is associative, and not commutative. */
typedef struct affine {
    uint64_t scale, shift;
} affine;

#define AFFINE "scale:uint64, shift:uint64"

static void compose_affine(kf_call *, void *state, const void *next)
{
    affine *first = state;
    const affine *then = next;
    *first = (affine){first->scale * then->scale, first->shift * then->scale + then->shift};
}

static void compose_batch(kf_call *, const kf_column *states, const uint32_t *groups,
                          const kf_batch *batch)
{
    uint64_t *scales = states[0].values, *shifts = states[1].values;
    const uint64_t *scale = batch->columns[0].values, *shift = batch->columns[1].values;
    for (size_t row = 0; row < batch->rows; row++) {
        scales[groups[row]] *= scale[row];
        shifts[groups[row]] = shifts[groups[row]] * scale[row] + shift[row];
    }
}

static void make_affine(kf_call *, const void *id, void *result)
{
    *(affine *)result = (affine){3, *(const uint64_t *)id};
}

static void compose_id(kf_call *call, void *state, const void *id)
{
    compose_affine(call, state, &(affine){3, *(const uint64_t *)id});
}

static affine compose_serially(int64_t first, int64_t step, int64_t end)
{
    affine all = {1, 0};
    for (int64_t id = first; id < end; id += step)
        compose_id(nullptr, &all, &id);
    return all;
}

START_TEST(every_fold_by_key_preserves_order)
{
    const affine identity = {1, 0};
    kf_rdd *ids = make_keyed_dataset(_i),
           *maps = kf_map_values(ids, "uint64", AFFINE, make_affine, nullptr);
    kf_rdd *folds[] = {
        kf_reduce_by_key_with(maps, "uint64, uint64", compose_affine, nullptr),
        kf_reduce_by_key_batches(maps, AFFINE, compose_batch, nullptr),
        kf_fold_by_key(maps, AFFINE, &identity, compose_affine, nullptr),
        kf_aggregate_by_key(ids, "uint64", AFFINE, &identity, compose_id, compose_affine, nullptr),
        kf_combine_by_key(ids, "id:uint64", AFFINE, make_affine, compose_id, compose_affine,
                          nullptr)};
    for (size_t i = 0; i < KF_COUNT_OF(folds); i++) {
        affine *actual = collect_in_key_order(folds[i], _i, AFFINE);
        for (int64_t key = 0; key < KF_MIN(sizes[_i].keys, sizes[_i].rows); key++)
            if (actual[key].shift != compose_serially(key, sizes[_i].keys, sizes[_i].rows).shift)
                ck_abort_msg("fold %zu, key %d", i, (int)key);
        free(actual);
    }
}
END_TEST

START_TEST(global_folds_preserve_order)
{
    const affine identity = {1, 0}, expected = compose_serially(0, 1, sizes[_i].rows);
    affine actual[3];
    kf_rdd *ids = make_keyed_dataset(_i),
           *maps = kf_map_with(ids, "id:uint64", AFFINE, make_affine, nullptr);
    assert_ok(kf_fold_with(maps, "uint64, uint64", &identity, compose_affine, nullptr, &actual[0]));
    assert_ok(kf_aggregate_with(ids, "id:uint64", AFFINE, &identity, compose_id, compose_affine,
                                nullptr, &actual[1]));
    actual[2] = identity;
    if (sizes[_i].rows > 0)
        assert_ok(kf_reduce_with(maps, AFFINE, compose_affine, nullptr, &actual[2]));
    else
        assert_fails(kf_reduce_with(maps, AFFINE, compose_affine, nullptr, &actual[2]), KF_EDATA,
                     "empty");
    for (size_t i = 0; i < KF_COUNT_OF(actual); i++)
        ck_assert(actual[i].scale == expected.scale && actual[i].shift == expected.shift);
}
END_TEST

static void concatenate_strings(kf_call *call, void *state, const void *next)
{
    const char **text = state;
    *text = kf_format(call, "%s%s", *text, *(const char *const *)next);
}

static void concatenate_batch(kf_call *call, const kf_column *states, const uint32_t *groups,
                              const kf_batch *batch)
{
    for (size_t row = 0; row < batch->rows; row++) {
        kf_string *text = (kf_string *)states->values + groups[row];
        const kf_string *next = (kf_string *)batch->columns->values + row;
        const char *both =
            kf_format(call, "%.*s%.*s", (int)kf_string_size(text), kf_string_data(text),
                      (int)kf_string_size(next), kf_string_data(next));
        *text = kf_string_of(both, strlen(both));
    }
}

START_TEST(fold_states_support_strings)
{
    kf_rdd *texts = kf_drop(kf_map(make_keyed_dataset(_i), "text = concat(str(id), ' é ')"), "id");
    kf_rdd *folds[] = {kf_reduce_by_key_with(texts, "string", concatenate_strings, nullptr),
                       kf_fold_by_key(texts, "string", nullptr, concatenate_strings, nullptr),
                       kf_reduce_by_key_batches(texts, "string", concatenate_batch, nullptr)};
    for (size_t i = 0; i < KF_COUNT_OF(folds); i++) {
        const char **actual = collect_in_key_order(folds[i], _i, "text:string");
        for (int64_t key = 0; key < KF_MIN(sizes[_i].keys, sizes[_i].rows); key++) {
            char expected[10000], *end = expected;
            for (int64_t id = key; id < sizes[_i].rows; id += sizes[_i].keys)
                end += sprintf(end, "%d é ", (int)id);
            if (strcmp(actual[key], expected) != 0)
                ck_abort_msg("fold %zu, key %d: %.200s", i, (int)key, actual[key]);
        }
        free(actual);
    }
}
END_TEST

START_TEST(growing_state_frees_old_copies)
{
    reopen_context(&(kf_options){.memory = 1 << 20});
    kf_rdd *texts = kf_map(kf_range(test_context, 4000), "id = '0123456789'");
    const char *all;
    assert_ok(kf_reduce_with(texts, "string", concatenate_strings, nullptr, &all));
    ck_assert_uint_eq(strlen(all), 40000);
    ck_assert_uint_lt(kf_get_totals(test_context).peak_memory, 2 << 20);
}
END_TEST

typedef struct list_fold_state {
    KF_LIST(int64_t) ids;
    const char *first; /* nullptr until there is one */
    KF_NULLABLE(int64_t) last;
} list_fold_state;

static void merge_list_states(kf_call *call, void *state, const void *next)
{
    list_fold_state *all = state;
    const list_fold_state *later = next;
    int64_t *ids = kf_temporary(call, (all->ids.count + later->ids.count) * sizeof *ids);
    for (size_t i = 0; i < all->ids.count + later->ids.count; i++)
        ids[i] = i < all->ids.count ? all->ids.items[i] : later->ids.items[i - all->ids.count];
    all->ids.items = ids;
    all->ids.count += later->ids.count;
    all->first = all->first ? all->first : later->first;
    if (!later->last.is_null)
        all->last = later->last;
}

static void add_even_id(kf_call *call, void *state, const void *value)
{
    const int64_t *id = value;
    if (*id % 2 == 0)
        merge_list_states(
            call, state,
            &(list_fold_state){{id, 1}, kf_format(call, "#%d", (int)*id), {*id, false}});
}

START_TEST(fold_states_support_lists_and_nulls)
{
    kf_rdd *rdd = kf_key_by(kf_map(kf_range(test_context, 8), "k = id % 2"), "k");
    rdd = kf_aggregate_by_key(rdd, "int64", "list<int64>, string?, int64?",
                              &(list_fold_state){.last.is_null = true}, add_even_id,
                              merge_list_states, nullptr);
    assert_prints(kf_sort_by_key(rdd, KF_ASCENDING), KF_PYTHON,
                  "[(0, ([0, 2, 4, 6], '#0', 6)), (1, ([], None, None))]\n");
}
END_TEST

static void raise_error(kf_call *call, void *, const void *)
{
    kf_raise(call, "these do not add up");
}

START_TEST(fold_error_fails_action)
{
    uint64_t count;
    kf_rdd *rdd = make_keyed_dataset(3);
    assert_fails(kf_count(kf_reduce_by_key_with(rdd, "int64", raise_error, nullptr), &count),
                 KF_EUSER, "these do not add up");
    assert_fails(kf_check(kf_combine_by_key(rdd, "int64", "int64", nullptr, raise_error,
                                            raise_error, nullptr)),
                 KF_EUSAGE, "NULL");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_context, close_context);
    add_table_test(tests, every_fold_by_key_preserves_order, sizes);
    add_table_test(tests, global_folds_preserve_order, sizes);
    add_table_test(tests, fold_states_support_strings, sizes);
    tcase_add_test(tests, growing_state_frees_old_copies);
    tcase_add_test(tests, fold_states_support_lists_and_nulls);
    tcase_add_test(tests, fold_error_fails_action);
}
