#include "fault_injection/sweep.h"

#include <dirent.h>
#include <ftw.h>
#include <glob.h>
#include <hdf5.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The jobs run in the test's directory, and read the files that write_inputs() creates there. */

static kf_status csv_to_hdf5(kf_context *context, const char *output)
{
    kf_rdd *sales = kf_filter(kf_read(context, "sales.csv", nullptr), "qty > 0");
    kf_rdd *totals = kf_reduce_by_key(sales, "total = sum(qty * price), note = last(note)");
    return kf_write(kf_sort_by_key(totals, KF_ASCENDING), output,
                    &(kf_write_options){.overwrite = true});
}

static kf_status hdf5_to_csv(kf_context *context, const char *output)
{
    kf_rdd *both = kf_join(kf_read(context, "sales.h5", nullptr),
                           kf_read(context, "shops.csv.gz", nullptr), KF_FULL);
    return kf_write(kf_take_ordered(both, 20, "qty, price, shop"), output,
                    &(kf_write_options){.overwrite = true});
}

static kf_status groups_to_directory(kf_context *context, const char *output)
{
    kf_rdd *sales = kf_cache(kf_read(context, "parts", nullptr));
    kf_rdd *lists = kf_cogroup(sales, kf_reduce_by_key(sales, "median(qty), count_distinct(note)"));
    return kf_write(lists, output, &(kf_write_options){.overwrite = true, .compress = true});
}

static kf_status run_spilling_job(kf_context *context, const char *output)
{
    kf_rdd *rows = kf_range(context, 4000 * (uint64_t)kf_rank_count(context));
    rows = kf_key_by(kf_map(rows, "k = id % 2 * id, s = concat('a long string, number ', str(id))"),
                     "k");
    rows = kf_join(kf_sort_by(rows, "s"), rows, KF_SEMI);
    kf_rdd *counts = kf_reduce_by_key(rows, "m = median(id), n = count_distinct(s)");
    return kf_write(kf_reduce(counts, "sum"), output, &(kf_write_options){.overwrite = true});
}

/* Key 0 has half of the records, and exceeds the limit of a bucket. */
static kf_rdd *create_skewed_records(kf_context *context)
{
    kf_rdd *rows = kf_map(kf_range(context, 600),
                          "k = id % 2 * id, s = concat('a long string, number ', str(id))");
    return kf_key_by(rows, "k");
}

static kf_status run_windows(kf_context *context, const char *output)
{
    const char *functions = "a = rank(), b = lag(s, 40), c = max(s), d = sum(id)";
    kf_rdd *rows = kf_window(create_skewed_records(context), functions,
                             &(kf_window_options){.order = "id", .frame = "range:100"});
    rows = kf_window(rows, "e = dense_rank(), f = lead(c), g = first(b), h = mean(d)",
                     &(kf_window_options){.order = "a", .frame = "rows:250", .is_global = true});
    rows = kf_window(rows, "i = median(h)", nullptr);
    rows = kf_window(rows, "j = count_distinct(i)", &(kf_window_options){.is_global = true});
    return kf_write(kf_reduce(rows, "max"), output, &(kf_write_options){.overwrite = true});
}

static kf_status run_asof_joins(kf_context *context, const char *output)
{
    kf_rdd *right = create_skewed_records(context);
    kf_rdd *rows = kf_join_with_options(right, right, &(kf_join_options){.on = "k", .asof = "id"});
    kf_join_options global = {.asof = "id", .direction = KF_ASOF_NEAREST, .is_global = true};
    rows = kf_join_with_options(kf_join_with_options(rows, right, &global), kf_range(context, 5),
                                &global);
    return kf_write(kf_reduce(rows, "max"), output, &(kf_write_options){.overwrite = true});
}

static void split_into_letters(kf_call *call, const void *record)
{
    const char *const *text = record;
    for (const char *rest = *text; rest && *rest; rest++)
        kf_emit(call, &(const char *){kf_substring(call, rest, 1)});
}

static void add_counts(kf_call *, void *total, const void *count)
{
    *(int64_t *)total += *(const int64_t *)count;
}

static kf_status run_udfs_with_mpi_io(kf_context *context, const char *output)
{
    kf_rdd *letters = kf_flat_map(kf_read(context, "sales.csv", nullptr), "note:string?",
                                  "letter:string", split_into_letters, nullptr);
    kf_rdd *counts = kf_reduce_by_key_with(kf_map(letters, "n = 1"), "int64", add_counts, nullptr);
    void *records;
    size_t count;
    KF_TRY(kf_collect_all(counts, "letter:string, n:int64", &records, &count));
    kf_rdd *again = kf_parallelize(context, "letter:string, n:int64", records, count);
    free(records);
    return kf_write(again, output,
                    &(kf_write_options){.overwrite = true, .hints = "access_style=write_once"});
}

static kf_status run_set_operations(kf_context *context, const char *output)
{
    kf_rdd *numbers = kf_read(context, "foreign.h5", nullptr);
    kf_rdd *rest = kf_subtract(kf_distinct(kf_union(numbers, numbers)), kf_limit(numbers, 2));
    rest = kf_zip_with_index(kf_sort_by_key(kf_repartition(rest, 2), KF_DESCENDING), nullptr);
    return kf_write(rest, output, &(kf_write_options){.overwrite = true});
}

static const struct {
    kf_status (*run)(kf_context *context, const char *output);
    const char *output;
} jobs[JOB_COUNT] = {
    {csv_to_hdf5, "out/result.h5"},          {hdf5_to_csv, "out/result.csv.zst"},
    {groups_to_directory, "out/result/"},    [SPILLING_JOB] = {run_spilling_job, "out/result.csv"},
    {run_udfs_with_mpi_io, "out/result.h5"}, {run_set_operations, "out/result.tsv"},
    {run_windows, "out/result.csv"},         {run_asof_joins, "out/result.csv"},
};

static void write_generic_hdf5(void)
{
    const int32_t numbers[] = {3, 1, 4, 1, 5, 9, 2, 6};
    hid_t file = H5Fcreate("foreign.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(1, &(hsize_t){KF_COUNT_OF(numbers)}, nullptr);
    hid_t set = H5Dcreate2(file, "x", H5T_STD_I32BE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    ck_assert_int_ge(H5Dwrite(set, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers), 0);
    ck_assert_int_ge(H5Dclose(set) | H5Sclose(space) | H5Fclose(file), 0);
}

static void write_inputs(void)
{
    ck_assert_int_eq(chdir(get_test_directory()), 0);
    if (test_rank == 0) {
        ck_assert_int_eq(mkdir("out", 0700) | mkdir("scratch", 0700), 0);
        write_generic_hdf5();
    }
    write_test_file("sales.csv",
                    "shop,qty,price,note\nnorth,1,2.5,\nsouth,2,1,\"long, and with a comma\"\n"
                    "north,3,0.5,brief\n,4,4,\neast,0,1,none\nsouth,5,3,another of some length\n");
    kf_rdd *sales = kf_read(test_context, "sales.csv", nullptr);
    assert_ok(kf_write(sales, "sales.h5", nullptr));
    assert_ok(kf_write(sales, "parts/", &(kf_write_options){.compress = true}));
    write_test_file("shops.csv", "shop,staff\nnorth,3\nwest,1\nsouth,2\n");
    assert_ok(kf_write(kf_read(test_context, "shops.csv", nullptr), "shops.csv.gz", nullptr));
}

static size_t files_seen;

static int count_file(const char *, const struct stat *, int, struct FTW *)
{
    files_seen++;
    return 0;
}

static size_t count_files(const char *directory)
{
    files_seen = 0;
    ck_assert_int_eq(nftw(directory, count_file, 8, FTW_PHYS), 0);
    return files_seen;
}

/* MPI opens sockets at any time, so only the test's files are counted. */
static size_t count_open_files(void)
{
    size_t count = 0;
    DIR *descriptors = opendir("/proc/self/fd");
    ck_assert_ptr_nonnull(descriptors);
    for (struct dirent *entry; (entry = readdir(descriptors));) {
        char path[1000] = "";
        count += readlinkat(dirfd(descriptors), entry->d_name, path, sizeof path - 1) > 0 &&
                 strstr(path, strrchr(get_test_directory(), '/'));
    }
    closedir(descriptors);
    return count + (size_t)H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE | H5F_OBJ_DATASET |
                                                             H5F_OBJ_GROUP | H5F_OBJ_ATTR);
}

typedef struct job_result {
    kf_status status;
    char message[300];
} job_result;

static job_result run_job(const sweep_plan *plan, fault *injected)
{
    job_result result = {};
    if (test_rank != plan->failing_rank)
        *injected = (fault){};
    armed_fault = injected;
    kf_context *context = kf_open(
        MPI_COMM_WORLD, &(kf_options){.memory = 256 << 10, .scratch = "scratch", .partitions = 3});
    result.status = jobs[plan->job].run(context, jobs[plan->job].output);
    (void)snprintf(result.message, sizeof result.message, "%s", kf_error(context));
    kf_close(context);
    armed_fault = nullptr;
    return result;
}

typedef struct fault_sweep_state {
    sweep_plan plan;
    char *old_text, *new_text;
    size_t old_files;
    size_t failures, wrong_statuses;
} fault_sweep_state;

static char *read_output(const fault_sweep_state *state)
{
    char *text =
        print_to_string(kf_read(test_context, jobs[state->plan.job].output, nullptr), KF_JSONL);
    kf_release_others(test_context, nullptr, 0);
    return text;
}

static void restore_old_output(const fault_sweep_state *state)
{
    assert_ok(kf_write(kf_range(test_context, 2), jobs[state->plan.job].output,
                       &(kf_write_options){.overwrite = true}));
}

/* An HDF5 read error without a reason is indistinguishable from corruption. */
static bool status_matches_fault(const fault *injected, kf_status status)
{
    if (status == KF_OK)
        return !injected->is_fatal;
    if (injected->kind == ALLOCATION)
        return status == KF_ENOMEM;
    return status == KF_EIO || (status == KF_EDATA && injected->failed_in_hdf5);
}

static void remove_old_parts(void)
{
    glob_t parts;
    if (test_rank == 0 && glob("out/result/part-*", 0, nullptr, &parts) == 0) {
        for (size_t i = 0; i < parts.gl_pathc; i++)
            unlink(parts.gl_pathv[i]);
        globfree(&parts);
    }
}

static void try_fault(fault_sweep_state *state, uint64_t call)
{
    fault injected = {state->plan.kind, call, .persists = state->plan.persists};
    job_result local_result = run_job(&state->plan, &injected), failing_result = local_result;
    char label[400];
    (void)snprintf(label, sizeof label, "job %zu, call %llu (%s) on rank %d: \"%s\"",
                   state->plan.job, (unsigned long long)call,
                   injected.failed_call ? injected.failed_call : "?", state->plan.failing_rank,
                   local_result.message);
    MPI_Bcast(&failing_result, sizeof failing_result, MPI_BYTE, state->plan.failing_rank,
              MPI_COMM_WORLD);
    ck_assert_msg(memcmp(&local_result, &failing_result, sizeof local_result) == 0,
                  "%s, but there \"%s\"", label, failing_result.message);
    if (test_rank == state->plan.failing_rank &&
        !status_matches_fault(&injected, local_result.status) && state->wrong_statuses++ < 10)
        fprintf(stderr, "%s has status %d\n", label, local_result.status);
    ck_assert_msg((local_result.status == KF_OK) == !*local_result.message, "%s has status %d",
                  label, local_result.status);
    ck_assert_msg(injected.leaked_bytes == 0, "%s leaked %zu bytes", label, injected.leaked_bytes);
    ck_assert_msg(count_open_files() == 0, "%s left a file open", label);
    state->failures += local_result.status != KF_OK;

    /* A failure after the rename leaves the new output. */
    char *text = read_output(state);
    bool is_new = strcmp(text, state->new_text) == 0;
    ck_assert_msg(is_new || (local_result.status != KF_OK && strcmp(text, state->old_text) == 0),
                  "%s left this output: %.300s", label, text);
    free(text);
    /* If the job cannot determine that a directory's old parts are unused, it leaves them to a
     * later job. */
    if (is_new && state->plan.kind == INPUT_OUTPUT)
        remove_old_parts();
    if (is_new)
        restore_old_output(state);
    if (test_rank == 0)
        ck_assert_msg(count_files(".") == state->old_files, "%s left litter", label);
    MPI_Barrier(MPI_COMM_WORLD);
}

constexpr int MAX_CALLS = 1 << 16;

static uint64_t backtrace_hashes[MAX_CALLS];

static void record_backtrace(uint64_t call, uint64_t backtrace_hash)
{
    if (call < MAX_CALLS)
        backtrace_hashes[call] = backtrace_hash;
}

static bool has_new_backtrace(uint64_t call)
{
    for (uint64_t earlier = call - 1; earlier > 0; earlier--)
        if (backtrace_hashes[earlier] == backtrace_hashes[call])
            return false;
    return true;
}

void run_fault_sweep(sweep_plan plan)
{
    fault_sweep_state state = {.plan = plan};
    write_inputs();
    restore_old_output(&state);
    state.old_text = read_output(&state);
    state.old_files = count_files(".");
    MPI_Barrier(MPI_COMM_WORLD);

    fault dry_run = {plan.kind, .observe = record_backtrace};
    job_result clean = run_job(&plan, &dry_run);
    ck_assert_msg(clean.status == KF_OK, "%s", clean.message);
    state.new_text = read_output(&state);
    restore_old_output(&state);
    MPI_Bcast(&dry_run.calls, 1, MPI_UINT64_T, plan.failing_rank, MPI_COMM_WORLD);
    ck_assert_uint_lt(dry_run.calls, MAX_CALLS);
    MPI_Bcast(backtrace_hashes, (int)dry_run.calls + 1, MPI_UINT64_T, plan.failing_rank,
              MPI_COMM_WORLD);

    for (uint64_t call = 1; call <= dry_run.calls; call++)
        if (plan.every_call || has_new_backtrace(call))
            try_fault(&state, call);
    ck_assert_uint_gt(state.failures, 0);
    ck_assert_uint_eq(state.wrong_statuses, 0);
    free(state.old_text);
    free(state.new_text);
    ck_assert_int_eq(chdir("/"), 0);
}
