/* Writes every rank's metrics for each stage, as the JSON of docs/profiling.md.
 *
 * Rank 0 gathers and writes one stage at a time, so that the profile of a long loop on many ranks
 * need not fit in its memory. Each stage is a line, and each metric an array with an entry for
 * every rank. */
#include "comm/collective.h"
#include "comm/host.h"
#include "io/atomic_file.h"
#include "plan/context.h"

#include <jansson.h>
#include <string.h>
#include <sys/stat.h>
#include <utf8proc.h>

constexpr int FORMAT_VERSION = 1;
constexpr int JSON_FLAGS = JSON_REAL_PRECISION(9);

static const char profile_prefix[] = "{\"keyfold_profile\":";

static const struct {
    const char *name;
    size_t offset;
    bool is_time;
} metric_fields[] = {
    {"start", offsetof(kf_stage, start), true},
    {"end", offsetof(kf_stage, end), true},
    {"reading", offsetof(kf_stage, counters.seconds[KF_READING]), true},
    {"computing", offsetof(kf_stage, counters.seconds[KF_COMPUTING]), true},
    {"exchanging", offsetof(kf_stage, counters.seconds[KF_EXCHANGING]), true},
    {"waiting", offsetof(kf_stage, counters.seconds[KF_WAITING]), true},
    {"writing", offsetof(kf_stage, counters.seconds[KF_WRITING]), true},
    {"rows_in", offsetof(kf_stage, counters.rows_in), false},
    {"rows_out", offsetof(kf_stage, counters.rows_out), false},
    {"handled_rows", offsetof(kf_stage, counters.handled_rows), false},
    {"shuffled_rows", offsetof(kf_stage, counters.shuffled_rows), false},
    {"shuffled_bytes", offsetof(kf_stage, counters.shuffled_bytes), false},
    {"spilled_bytes", offsetof(kf_stage, counters.spilled_bytes), false},
    {"peak_memory", offsetof(kf_stage, peak_memory), false},
};

typedef struct profile_writer {
    kf_context *context;
    kf_env *env;
    size_t ranks;
    kf_atomic_file *output;
    uint64_t offset;
    kf_buffer gathered, text, name;
} profile_writer;

/* JSON must be UTF-8, and a path or a truncated name may not be, so invalid bytes become '?'.
 * nullptr on failure. */
static json_t *make_json_string(profile_writer *writer, const char *text)
{
    size_t size = strlen(text);
    char *copy = kf_buffer_reuse(writer->env, &writer->name, size + 1);
    if (!copy)
        return nullptr;
    memcpy(copy, text, size + 1);
    for (size_t at = 0; at < size;) {
        utf8proc_int32_t code_point = 0;
        utf8proc_ssize_t width = utf8proc_iterate((const uint8_t *)copy + at,
                                                  (utf8proc_ssize_t)(size - at), &code_point);
        if (width > 0)
            at += (size_t)width;
        else
            copy[at++] = '?';
    }
    return json_string(copy);
}

/* Appends `item` and takes ownership of it. On failure, frees `array` and returns nullptr. */
static json_t *append_json_item(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return nullptr;
}

static int compare_hosts(const void *left, const void *right, void *host_array)
{
    const kf_host *hosts = host_array;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = strcmp(hosts[a].name, hosts[b].name);
    return order ? order : (a > b) - (a < b);
}

static json_t *make_hosts_json(profile_writer *writer)
{
    kf_host *hosts = (kf_host *)writer->gathered.data;
    size_t *order = kf_alloc(writer->env, writer->ranks * sizeof *order);
    if (!order)
        return nullptr;
    for (size_t rank = 0; rank < writer->ranks; rank++)
        order[rank] = rank;
    qsort_r(order, writer->ranks, sizeof *order, compare_hosts, hosts);

    json_t *list = json_array();
    for (size_t i = 0; i < writer->ranks;) {
        kf_host *host = &hosts[order[i]];
        json_t *ranks = json_array();
        for (; i < writer->ranks && strcmp(hosts[order[i]].name, host->name) == 0; i++) {
            CPU_OR(&host->allowed, &host->allowed, &hosts[order[i]].allowed);
            ranks = append_json_item(ranks, json_integer((json_int_t)order[i]));
        }
        int usable = CPU_COUNT(&host->allowed);
        list = append_json_item(
            list, json_pack("{so si si so}", "name", make_json_string(writer, host->name), "cores",
                            (int)host->cores, "usable_cores",
                            usable > 0 ? usable : (int)host->cores, "ranks", ranks));
    }
    kf_free(writer->env, order);
    return list;
}

static json_t *make_header_json(profile_writer *writer, double seconds, uint64_t source_rows)
{
    const kf_error_state *error = &writer->context->first_error;
    const char *status = error->status == KF_OK         ? "done"
                         : error->status == KF_ESTOPPED ? "stopped"
                                                        : "failed";
    char mpi[128];
    kf_describe_mpi(mpi, sizeof mpi);
    return json_pack(
        "{si so ss so sI sf sI sI s{ss so ss} so}", "keyfold_profile", FORMAT_VERSION, "command",
        make_json_string(writer, writer->env->command ? writer->env->command : ""), "status",
        status, "error", make_json_string(writer, error->message), "ranks",
        (json_int_t)writer->ranks, "seconds", seconds, "source_rows", (json_int_t)source_rows,
        "memory_budget", (json_int_t)KF_MIN(writer->env->memory.budget, (size_t)INT64_MAX),
        "versions", "keyfold", kf_version(), "mpi", make_json_string(writer, mpi), "hdf5",
        kf_get_hdf5_version(), "hosts", make_hosts_json(writer));
}

static json_t *make_stage_json(profile_writer *writer)
{
    const kf_stage *stages = (const kf_stage *)writer->gathered.data;
    const kf_stage *named = stages;
    while (!named->name[0] && named + 1 < stages + writer->ranks)
        named++;
    json_t *stage = json_pack("{so}", "name", make_json_string(writer, named->name));
    for (size_t i = 0; i < KF_COUNT_OF(metric_fields); i++) {
        json_t *values = json_array();
        for (size_t rank = 0; rank < writer->ranks; rank++) {
            const void *value = (const char *)&stages[rank] + metric_fields[i].offset;
            values = append_json_item(values,
                                      metric_fields[i].is_time
                                          ? json_real(*(const double *)value)
                                          : json_integer((json_int_t) * (const uint64_t *)value));
        }
        if (json_object_set_new(stage, metric_fields[i].name, values) != 0) {
            json_decref(stage);
            return nullptr;
        }
    }
    return stage;
}

static int append_text(const char *text, size_t size, void *user)
{
    profile_writer *writer = user;
    return kf_buffer_append(writer->env, &writer->text, text, size) == KF_OK ? 0 : -1;
}

/* Writes and frees `object`, replacing its closing brace by `ending`. */
static kf_status write_json_object(profile_writer *writer, json_t *object, const char *ending)
{
    writer->text.size = 0;
    int failed = object ? json_dump_callback(object, append_text, writer, JSON_FLAGS) : -1;
    json_decref(object);
    if (failed || writer->env->error.status != KF_OK)
        return kf_fail(writer->env, KF_ENOMEM, "out of memory writing the profile");
    writer->text.size--;
    KF_TRY(kf_buffer_append(writer->env, &writer->text, ending, strlen(ending)));
    KF_TRY(
        kf_atomic_file_write(writer->output, writer->offset, writer->text.data, writer->text.size));
    writer->offset += writer->text.size;
    return KF_OK;
}

/* A profile overwrites an older one unconditionally, and so must not overwrite any other file. */
static kf_status check_replaceable(kf_env *env, const char *path)
{
    struct stat file_stat;
    if (stat(path, &file_stat) != 0 || !S_ISREG(file_stat.st_mode) || file_stat.st_size == 0)
        return KF_OK;
    char start[sizeof profile_prefix] = "";
    FILE *file = fopen(path, "rb");
    bool is_profile =
        file && fgets(start, sizeof start, file) && strcmp(start, profile_prefix) == 0;
    if (file)
        fclose(file);
    if (is_profile)
        return KF_OK;
    return kf_fail(env, KF_EIO, "cannot write the profile to %s: another kind of file is there",
                   path);
}

static kf_status write_profile(profile_writer *writer, const char *path)
{
    kf_communicator *comm = &writer->context->comm;
    const kf_metrics *metrics = &writer->env->metrics;
    bool is_root = comm->rank == 0;
    if (!path)
        return kf_fail(writer->env, KF_EUSAGE, "kf_write_profile() needs a path");
    double seconds = kf_get_monotonic_time() - metrics->start_time;
    uint64_t count = metrics->stage_count; /* a rank that failed may have begun fewer stages */
    KF_TRY(kf_allreduce_max(comm, &count, 1));
    uint64_t source_rows = writer->context->source_rows;
    KF_TRY(kf_allreduce_sum(comm, &source_rows, 1));
    if (is_root)
        KF_TRY(check_replaceable(writer->env, path));
    kf_output_spec output_spec = {.path = path, .options.overwrite = true};
    KF_TRY(kf_atomic_file_open(comm, &output_spec, &writer->output));

    kf_host host;
    kf_describe_host(&host);
    KF_TRY(kf_gather_to_root(comm, &host, sizeof host, &writer->gathered, nullptr));
    if (is_root)
        KF_TRY(write_json_object(writer, make_header_json(writer, seconds, source_rows),
                                 count > 0 ? ", \"stages\": [\n" : ", \"stages\": []}\n"));
    for (size_t i = 0; i < count; i++) {
        kf_stage stage = {.start = seconds, .end = seconds};
        if (i < metrics->stage_count)
            stage = metrics->stages[i];
        KF_TRY(kf_gather_to_root(comm, &stage, sizeof stage, &writer->gathered, nullptr));
        if (is_root)
            KF_TRY(write_json_object(writer, make_stage_json(writer),
                                     i + 1 < count ? "},\n" : "}\n]}\n"));
    }
    return kf_atomic_file_commit(writer->output);
}

kf_status kf_write_profile(kf_context *context, const char *path)
{
    /* Ignore the stop flag, so that a stopped job still writes its profile. */
    volatile sig_atomic_t *stop = context->comm.stop;
    context->comm.stop = nullptr;
    profile_writer writer = {
        .context = context, .env = &context->env, .ranks = (size_t)context->comm.size};
    if (kf_action_begin(context, "kf_write_profile", 0) == KF_OK)
        write_profile(&writer, path);
    kf_atomic_file_close(writer.output);
    kf_buffer_free(writer.env, &writer.gathered);
    kf_buffer_free(writer.env, &writer.text);
    kf_buffer_free(writer.env, &writer.name);
    kf_status status = kf_action_end(context);
    context->comm.stop = stop;
    return status;
}
