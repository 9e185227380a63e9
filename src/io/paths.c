/* Expands directories, globs and list files.
 *
 * Rank 0 expands the patterns to names. The ranks then divide the names in two passes: the first
 * lists the directories among them, and the second calls stat() on the files found there. Each path
 * is examined by one rank, which avoids a metadata storm on a shared file system, and all ranks get
 * the same list even while files are created and removed. */
#include "io/paths.h"

#include "base/string_view.h"
#include "comm/collective.h"
#include "io/output_directory.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>

constexpr int MAX_DIRECTORY_DEPTH = 32;

typedef enum entry_kind {
    PENDING_PATH, /* stat() has not been called */
    REGULAR_FILE,
    OUTPUT_DIRECTORY,
    STANDARD_INPUT
} entry_kind;

/* A serialized listing has this for each entry, followed by the path and a NUL. */
typedef struct listing_entry {
    const char *path; /* set when the entry is read */
    entry_kind kind;
    int depth;
    bool is_in_output; /* it counts for the fingerprint, but a manifest says what to read */
    off_t size;
    ino_t inode;
    struct timespec mtime, ctime;
} listing_entry;

typedef struct listing {
    kf_env *env;
    kf_buffer bytes;
    bool has_standard_input;
    bool is_in_output;    /* of the entries being added */
    double racy_interval; /* the longest of the files' */
} listing;

static const char digits[] = "0123456789";

int kf_compare_naturally(const char *a, const char *b)
{
    const char *left = a, *right = b;
    while (*left && *right) {
        if (!strchr(digits, *left) || !strchr(digits, *right)) {
            if (*left != *right)
                break;
            left++, right++;
            continue;
        }
        left += strspn(left, "0");
        right += strspn(right, "0");
        size_t length = strspn(left, digits), right_length = strspn(right, digits);
        int order = length == right_length  ? memcmp(left, right, length)
                    : length < right_length ? -1
                                            : 1;
        if (order)
            return order;
        left += length, right += length;
    }
    return *left == *right ? strcmp(a, b) : (unsigned char)*left - (unsigned char)*right;
}

static int compare_paths(const void *a, const void *b)
{
    return kf_compare_naturally(*(char *const *)a, *(char *const *)b);
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return kf_compare_naturally((*a)->d_name, (*b)->d_name);
}

static kf_status fail_read(listing *list, const char *path)
{
    return kf_fail(list->env, KF_EIO, "cannot read %s: %s", path, strerror(errno));
}

/* Only a regular file has a `file_stat`. */
static kf_status append_entry(listing *list, const char *path, entry_kind kind, int depth,
                              const struct stat *file_stat)
{
    listing_entry entry;
    memset(&entry, 0, sizeof entry); /* its padding is sent too */
    entry.kind = kind;
    entry.depth = depth;
    entry.is_in_output = list->is_in_output;
    if (file_stat) {
        entry.size = file_stat->st_size;
        entry.inode = file_stat->st_ino;
        entry.mtime = file_stat->st_mtim;
        entry.ctime = file_stat->st_ctim;
    }
    KF_TRY(kf_buffer_append(list->env, &list->bytes, &entry, sizeof entry));
    return kf_buffer_append(list->env, &list->bytes, path, strlen(path) + 1);
}

/* Reads the entry at *offset and advances past it. Returns false at the end. */
static bool read_entry(const kf_buffer *bytes, size_t *offset, listing_entry *entry)
{
    if (*offset == bytes->size)
        return false;
    memcpy(entry, bytes->data + *offset, sizeof *entry);
    entry->path = bytes->data + *offset + sizeof *entry;
    *offset += sizeof *entry + strlen(entry->path) + 1;
    return true;
}

/* Incomplete outputs, including keyfold's, have hidden names. Spark and Hadoop write a _SUCCESS
 * file, and beside Parquet parts may write summaries of their footers. */
static int is_data_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && strcmp(entry->d_name, "_SUCCESS") != 0 &&
           strcmp(entry->d_name, "_metadata") != 0 &&
           strcmp(entry->d_name, "_common_metadata") != 0;
}

static kf_status add_existing(listing *list, const char *path, int depth);

static kf_status add_entries(listing *list, const char *directory, int depth)
{
    if (depth > MAX_DIRECTORY_DEPTH)
        return kf_fail(list->env, KF_EIO,
                       "directories are nested more than %d deep, or in a loop: %s",
                       MAX_DIRECTORY_DEPTH, directory);
    struct dirent **entries;
    int count = scandir(directory, &entries, is_data_file, compare_entries);
    if (count < 0)
        return fail_read(list, directory);
    const char *slash = directory[strlen(directory) - 1] == '/' ? "" : "/";
    kf_buffer path = {};
    kf_status status = KF_OK;
    for (int i = 0; i < count; i++) {
        path.size = 0;
        if (status == KF_OK)
            status =
                kf_buffer_printf(list->env, &path, "%s%s%s", directory, slash, entries[i]->d_name);
        if (status == KF_OK)
            status = entries[i]->d_type == DT_REG
                         ? append_entry(list, path.data, PENDING_PATH, depth + 1, nullptr)
                         : add_existing(list, path.data, depth + 1);
        free(entries[i]);
    }
    free(entries);
    kf_buffer_free(list->env, &path);
    return status;
}

static kf_status add_directory(listing *list, const char *directory, int depth)
{
    bool is_output;
    KF_TRY(kf_is_output_directory(list->env, directory, &is_output));
    bool was_in_output = list->is_in_output;
    list->is_in_output |= is_output;
    KF_TRY(add_entries(list, directory, depth));
    list->is_in_output = was_in_output;
    return is_output ? append_entry(list, directory, OUTPUT_DIRECTORY, depth, nullptr) : KF_OK;
}

static kf_status add_existing(listing *list, const char *path, int depth)
{
    struct stat file_stat;
    if (kf_stat_uncached(path, &file_stat) != 0)
        return fail_read(list, path);
    if (S_ISDIR(file_stat.st_mode))
        return add_directory(list, path, depth);
    if (!S_ISREG(file_stat.st_mode))
        return kf_fail(list->env, KF_EIO,
                       "cannot read %s: it is a pipe or a device, which ranks cannot share; send "
                       "it to standard input and use `read -`",
                       path);
    double racy_interval = kf_get_racy_interval(&file_stat);
    list->racy_interval = KF_MAX(list->racy_interval, racy_interval);
    return append_entry(list, path, REGULAR_FILE, depth, &file_stat);
}

/* A directory that cannot be listed may contain matches, so that is an error. */
static int is_unlistable(const char *, int error)
{
    return error != ENOENT && error != ENOTDIR;
}

/* The first of `characters` in `pattern` that is neither escaped nor in braces, or its end. */
static const char *find_unnested(const char *pattern, const char *characters)
{
    for (int depth = 0; *pattern && (depth > 0 || !strchr(characters, *pattern)); pattern++) {
        depth += (*pattern == '{') - (*pattern == '}' && depth > 0);
        pattern += *pattern == '\\' && pattern[1];
    }
    return pattern;
}

/* Braces before any wildcard enumerate names, so each alternative must match. Braces after one,
 * as in *.{csv,tsv}, only widen the pattern. */
static kf_status append_matches(listing *list, const char *pattern, glob_t *matches)
{
    const char *opening = find_unnested(pattern, "{*?[");
    const char *closing = *opening == '{' ? find_unnested(opening + 1, "}") : "";
    if (!*closing) {
        int flags = GLOB_NOSORT | GLOB_BRACE | (matches->gl_pathv ? GLOB_APPEND : 0);
        size_t previous_count = matches->gl_pathc;
        int result = glob(pattern, flags, is_unlistable, matches);
        if (result != 0 && result != GLOB_NOMATCH)
            return fail_read(list, pattern);
        return matches->gl_pathc > previous_count
                   ? KF_OK
                   : kf_fail(list->env, KF_EIO, "no file matches %s", pattern);
    }
    kf_buffer expanded = {};
    kf_status status = KF_OK;
    for (const char *start = opening + 1, *end; status == KF_OK && start <= closing;
         start = end + 1) {
        end = find_unnested(start, ",}");
        expanded.size = 0;
        status = kf_buffer_printf(list->env, &expanded, "%.*s%.*s%s", (int)(opening - pattern),
                                  pattern, (int)(end - start), start, closing + 1);
        if (status == KF_OK)
            status = append_matches(list, expanded.data, matches);
    }
    kf_buffer_free(list->env, &expanded);
    return status;
}

static kf_status add_matches(listing *list, const char *pattern)
{
    glob_t matches = {};
    kf_status status = append_matches(list, pattern, &matches);
    if (status == KF_OK && matches.gl_pathc > 0)
        qsort(matches.gl_pathv, matches.gl_pathc, sizeof *matches.gl_pathv, compare_paths);
    for (size_t i = 0; status == KF_OK && i < matches.gl_pathc; i++)
        status = append_entry(list, matches.gl_pathv[i], PENDING_PATH, 0, nullptr);
    globfree(&matches);
    return status;
}

static bool path_exists(const char *path)
{
    struct stat file_stat;
    return lstat(path, &file_stat) == 0;
}

static kf_status add_path(listing *list, const char *path)
{
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdin") || !strcmp(path, "/dev/fd/0")) {
        if (list->has_standard_input)
            return kf_fail(list->env, KF_EUSAGE, "standard input can be read only once");
        list->has_standard_input = true;
        return append_entry(list, "-", STANDARD_INPUT, 0, nullptr);
    }
    if (strpbrk(path, "*?[{") && !path_exists(path))
        return add_matches(list, path);
    return append_entry(list, path, PENDING_PATH, 0, nullptr);
}

static kf_status add_line(listing *list, char *line)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (kf_starts_with(line, byte_order_mark))
        line += strlen(byte_order_mark);
    line[strcspn(line, "\r\n")] = '\0';
    bool is_plain = *line && !strchr("# \t", *line) && !strchr(" \t", line[strlen(line) - 1]);
    if (!is_plain && !path_exists(line)) {
        line += strspn(line, " \t");
        for (size_t end = strlen(line); end > 0 && strchr(" \t", line[end - 1]); end--)
            line[end - 1] = '\0';
        if (*line == '\0' || *line == '#')
            return KF_OK;
    }
    return add_path(list, line);
}

static kf_status add_list_file(listing *list, const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_read(list, path);
    char line[2 * PATH_MAX];
    kf_status status = KF_OK;
    while (status == KF_OK && fgets(line, sizeof line, file))
        status = add_line(list, line);
    if (status == KF_OK && ferror(file))
        status = fail_read(list, path);
    (void)fclose(file);
    return status;
}

static kf_status list_inputs(listing *list, const char *const *paths, size_t count)
{
    if (count == 0)
        return kf_fail(list->env, KF_EUSAGE, "read needs a path");
    for (size_t i = 0; i < count; i++) {
        bool is_list = paths[i][0] == '@' && !path_exists(paths[i]);
        KF_TRY(is_list ? add_list_file(list, paths[i] + 1) : add_path(list, paths[i]));
    }
    return KF_OK;
}

static size_t count_pending_paths(const kf_buffer *bytes)
{
    size_t count = 0;
    listing_entry entry;
    for (size_t offset = 0; read_entry(bytes, &offset, &entry);)
        count += entry.kind == PENDING_PATH;
    return count;
}

/* Collective. Each rank examines its share of the pending paths in `shared`, and copies the other
 * entries that precede each. */
static kf_status resolve_pending_paths(kf_communicator *comm, listing *list, kf_buffer *shared,
                                       size_t pending_count)
{
    size_t first = kf_get_first_partition(comm, comm->rank, pending_count);
    size_t end = kf_get_first_partition(comm, comm->rank + 1, pending_count);
    list->bytes.size = 0;
    list->racy_interval = 0;
    listing_entry entry;
    for (size_t start = 0, offset = 0, index = 0; read_entry(shared, &offset, &entry);
         start = offset) {
        size_t owner_index = KF_MIN(index, pending_count - 1);
        index += entry.kind == PENDING_PATH;
        if (owner_index < first || owner_index >= end)
            continue;
        list->is_in_output = entry.is_in_output;
        KF_TRY(entry.kind == PENDING_PATH ? add_existing(list, entry.path, entry.depth)
                                          : kf_buffer_append(list->env, &list->bytes,
                                                             shared->data + start, offset - start));
    }
    kf_sleep_seconds(list->racy_interval);
    return kf_allgather(comm, list->bytes.data, list->bytes.size, shared, nullptr);
}

static kf_status deserialize_inputs(kf_arena *arena, const kf_buffer *bytes, kf_inputs *inputs)
{
    size_t count = 0;
    listing_entry entry;
    for (size_t offset = 0; read_entry(bytes, &offset, &entry);)
        count += !entry.is_in_output;
    kf_input_file *files = kf_arena_array(arena, count, sizeof *files);
    if (!files)
        return KF_ENOMEM;
    uint64_t fingerprint = 0;
    bool has_standard_input = false;
    for (size_t offset = 0, index = 0; read_entry(bytes, &offset, &entry);) {
        struct stat file_stat = {.st_size = entry.size,
                                 .st_ino = entry.inode,
                                 .st_mtim = entry.mtime,
                                 .st_ctim = entry.ctime};
        if (entry.kind == REGULAR_FILE)
            fingerprint = kf_hash_metadata(entry.path, &file_stat, fingerprint);
        has_standard_input |= entry.kind == STANDARD_INPUT;
        if (entry.is_in_output)
            continue;
        files[index] =
            (kf_input_file){.path = kf_arena_copy(arena, entry.path, strlen(entry.path) + 1),
                            .size = (uint64_t)entry.size,
                            .depth = entry.depth,
                            .is_directory = entry.kind == OUTPUT_DIRECTORY};
        if (!files[index++].path)
            return KF_ENOMEM;
    }
    *inputs = (kf_inputs){{files, count}, has_standard_input ? 0 : fingerprint | 1};
    return KF_OK;
}

static kf_status share_listing(kf_communicator *comm, listing *list, kf_buffer *shared)
{
    *shared = list->bytes;
    list->bytes = (kf_buffer){};
    KF_TRY(kf_broadcast_buffer(comm, 0, shared));
    for (size_t pending_count; (pending_count = count_pending_paths(shared)) > 0;)
        KF_TRY(resolve_pending_paths(comm, list, shared, pending_count));
    return KF_OK;
}

kf_status kf_expand_paths(kf_communicator *comm, kf_arena *arena, const char *const *paths,
                          size_t count, kf_inputs *inputs)
{
    listing list = {.env = comm->env};
    kf_buffer shared = {};
    kf_status status = comm->rank == 0 ? list_inputs(&list, paths, count) : KF_OK;
    if (status == KF_OK)
        status = share_listing(comm, &list, &shared);
    if (status == KF_OK)
        status = deserialize_inputs(arena, &shared, inputs);
    if (status == KF_OK && inputs->files.count == 0)
        status = kf_fail(list.env, KF_EIO, "there are no files in %s", paths[0]);
    kf_buffer_free(list.env, &shared);
    kf_buffer_free(list.env, &list.bytes);
    return status;
}
