/* The collective scan of text input, with speculative parsing and its verification.
 *
 * A rank whose split starts inside a file cannot know whether it starts inside quotes. It
 * speculates from the nearby quotes, and afterwards the ranks exchange offsets: a start is correct
 * if the previous rank ended there and itself started correctly. Until that is verified, the source
 * reports its starts as speculative, so no irreversible step receives the records. A wrong start is
 * handled like a wrongly inferred type: by validating the input and restarting.
 *
 * A line starts either inside or outside quotes. So to repair wrong starts, the ranks also parse
 * from the other candidate, and all correct starts follow from both results. Only quotes that are
 * ordinary text can defeat both candidates, which costs another pass.
 *
 * For the same reason a rank does not fail immediately at a malformed row. It waits for the lower
 * ranks, so the error reported is the first in the input, on any number of ranks. */
#include "base/provenance.h"
#include "comm/collective.h"
#include "formats/csv/ambiguity.h"
#include "formats/csv/bad_rows.h"

typedef struct rank_scan_result {
    uint64_t start, end; /* KF_UNKNOWN_START at the edge of a file */
    kf_skip_counts skipped;
    uint64_t repeated_headers;
    bool is_empty, has_error, stopped_early;
} rank_scan_result;

typedef struct boundary_check {
    int first_wrong_rank; /* the first rank whose start is wrong, or -1 */
    uint64_t expected_start;
    bool is_complete;
    kf_skip_counts skipped;
    uint64_t repeated_headers;
} boundary_check;

static kf_status read_local_split(kf_text_source *self, const kf_schema *projection,
                                  kf_consumer *consumer, uint64_t start,
                                  kf_split_reader *split_reader, rank_scan_result *result)
{
    const kf_text_input *input = &self->input;
    kf_communicator *comm = input->comm;
    size_t first = kf_get_first_partition(comm, comm->rank, self->source.properties.partitions);
    size_t end = kf_get_first_partition(comm, comm->rank + 1, self->source.properties.partitions);
    *split_reader = (kf_split_reader){.input = input,
                                      .projection = projection,
                                      .consumer = consumer,
                                      .type_flags = self->type_flags,
                                      .begin = kf_get_partition_boundary(&input->splits, first),
                                      .end = kf_get_partition_boundary(&input->splits, end),
                                      .start = start};
    KF_TRY(kf_split_reader_init(split_reader));
    memset(result, 0, sizeof *result); /* its padding bytes are sent too */
    result->is_empty = !kf_boundary_is_before(split_reader->begin, split_reader->end);
    for (size_t partition = first; partition < end && !result->is_empty; partition++)
        KF_TRY(kf_split_reader_read(
            split_reader, kf_get_partition_boundary(&input->splits, partition + 1), partition));
    if (split_reader->has_type_mismatch)
        return kf_fail(comm->env, KF_ETYPE,
                       "%s has a cell that does not fit the type of its column; was it changed "
                       "while being read?",
                       kf_get_text_file_name(&input->splits.files[split_reader->file]));
    result->start = split_reader->start;
    result->end = KF_UNKNOWN_START;
    result->skipped = split_reader->reader.skipped;
    result->repeated_headers = split_reader->repeated_headers;
    result->has_error = split_reader->reader.error.status != KF_OK;
    result->stopped_early = kf_split_reader_has_stopped(split_reader);
    if (split_reader->is_open && !result->stopped_early)
        KF_TRY(kf_read_buffer_tell(&split_reader->reader.buffer, &result->end));
    return KF_OK;
}

/* Fails at the first parse error that is preceded only by correct starts. */
static kf_status check_boundaries(kf_split_reader *split_reader,
                                  const rank_scan_result *rank_results, boundary_check *result)
{
    kf_communicator *comm = split_reader->input->comm;
    *result = (boundary_check){.first_wrong_rank = -1, .expected_start = KF_UNKNOWN_START};
    for (int rank = 0; rank < comm->size; rank++) {
        const rank_scan_result *next = &rank_results[rank];
        if (next->is_empty)
            continue;
        if (next->start != result->expected_start) {
            result->first_wrong_rank = rank;
            return KF_OK;
        }
        if (next->has_error)
            return rank == comm->rank
                       ? kf_fail_parse_error(&split_reader->reader,
                                             &split_reader->input->splits.files[split_reader->file])
                       : kf_sync_error(comm);
        if (next->stopped_early)
            return KF_OK;
        result->expected_start = next->end;
        result->skipped.title_lines += next->skipped.title_lines;
        result->skipped.empty_rows += next->skipped.empty_rows;
        result->repeated_headers += next->repeated_headers;
        result->skipped.bad_rows += next->skipped.bad_rows;
    }
    result->is_complete = true;
    return KF_OK;
}

static kf_status verify_split_boundaries(kf_split_reader *split_reader,
                                         const rank_scan_result *local_result,
                                         boundary_check *result)
{
    kf_communicator *comm = split_reader->input->comm;
    kf_buffer gathered = {};
    kf_status status = kf_allgather(comm, local_result, sizeof *local_result, &gathered, nullptr);
    if (status == KF_OK)
        status = check_boundaries(split_reader, (const rank_scan_result *)gathered.data, result);
    kf_buffer_free(comm->env, &gathered);
    return status;
}

static kf_status merge_type_flags(kf_text_source *self, const kf_split_reader *split_reader)
{
    kf_communicator *comm = self->input.comm;
    size_t count = self->source.schema.count;
    kf_buffer gathered = {};
    kf_status status = kf_allgather(comm, split_reader->type_flags, count * sizeof(kf_type_flags),
                                    &gathered, nullptr);
    for (size_t i = 0; status == KF_OK && i < gathered.size / sizeof(kf_type_flags); i++)
        self->type_flags[i % count] |= ((const kf_type_flags *)gathered.data)[i];
    kf_buffer_free(comm->env, &gathered);
    return status;
}

static void report_skipped_rows(const kf_text_source *self, kf_skip_counts skipped,
                                uint64_t repeated_headers)
{
    const struct {
        uint64_t count;
        const char *noun, *reason;
    } kinds[] = {{skipped.title_lines, "line", " above the table, as a title or comment"},
                 {skipped.empty_rows, "empty row", ""},
                 {repeated_headers, "repeated header", ""},
                 {skipped.bad_rows, "bad row", ""}};
    const kf_text_input *input = &self->input;
    for (size_t i = 0; i < KF_COUNT_OF(kinds); i++)
        if (kinds[i].count > 0)
            kf_emit_notice(input->comm->env, "%s%s: skipped %llu %s%s%s",
                           kf_get_text_file_name(input->splits.files),
                           input->splits.file_count > 1 ? " and the files after it" : "",
                           (unsigned long long)kinds[i].count, kinds[i].noun,
                           kinds[i].count == 1 ? "" : "s", kinds[i].reason);
}

static void report_grouped_numbers(const kf_text_source *self)
{
    const kf_schema *schema = &self->source.schema;
    for (size_t i = 0; i < schema->count; i++) {
        if (self->type_flags[i] & KF_CELL_HAS_DIGIT_GROUPS &&
            !self->input.selection.has_explicit_type[i]) {
            kf_emit_notice(
                self->arena.env,
                "%s: field \"%s\" is read as text, since it has numbers with separators; give "
                "\a--thousands\a for digit groups, or \a--decimal\a for a decimal comma",
                kf_get_text_file_name(self->input.splits.files), schema->fields[i].name);
            return;
        }
    }
}

/* If other numbers have decimal commas, the point in 1.234 may be a thousands separator. */
static kf_status check_decimal_separators(const kf_text_source *self)
{
    const kf_schema *schema = &self->source.schema;
    const char *comma_field = nullptr, *point_field = nullptr;
    for (size_t i = 0; i < schema->count; i++) {
        unsigned type_flags = kf_is_number(schema->fields[i].type.kind) ? self->type_flags[i] : 0;
        if (type_flags & KF_CELL_HAS_COMMA && !comma_field)
            comma_field = schema->fields[i].name;
        if (type_flags & KF_CELL_HAS_POINT &&
            (type_flags & KF_CELL_HAS_COMMA || !(type_flags & KF_CELL_HAS_DECIMAL_POINT)))
            point_field = schema->fields[i].name;
    }
    if (!comma_field || !point_field ||
        self->input.dialect.decimal_separator != KF_ANY_DECIMAL_SEPARATOR)
        return KF_OK;
    return kf_fail(
        self->arena.env, KF_EDATA,
        "%s: field \"%s\" has numbers with a comma and field \"%s\" with a point, so "
        "one of them may separate digit groups; name that one with \a--thousands\a, or the "
        "decimal separator with \a--decimal\a",
        kf_get_text_file_name(&self->input.splits.files[self->input.splits.first_file]),
        comma_field, point_field);
}

kf_status kf_apply_type_flags(kf_text_source *self)
{
    for (size_t i = 0; i < self->source.schema.count; i++) {
        kf_field *field = &self->source.schema.fields[i];
        if (!self->source.is_inferred[i])
            continue;
        field->type.kind = kf_infer_kind(self->type_flags[i]);
        if (kf_get_refusable_uses(field->type.kind) && !field->provenance)
            KF_TRY(kf_create_provenance(self->arena.env, &field->provenance));
        self->source.is_inferred[i] =
            field->type.kind != KF_STRING || kf_has_only_placeholders(self->type_flags[i]);
    }
    return KF_OK;
}

static bool has_inferred_field(const kf_source *source)
{
    return memchr(source->is_inferred, true, source->schema.count);
}

/* Called after a complete scan of the projected fields. */
static kf_status finish_scan(kf_text_source *self, kf_split_reader *split_reader,
                             const boundary_check *result)
{
    KF_TRY(merge_type_flags(self, split_reader));
    KF_TRY(kf_resolve_column_statistics(self, split_reader));
    self->start = split_reader->start;
    self->source.has_speculative_splits = false;
    KF_TRY(kf_apply_type_flags(self));
    for (size_t i = 0; i < split_reader->projection->count; i++)
        if (split_reader->projection->fields[i].type.kind != KF_UNUSED)
            self->source.is_inferred[i] = false;
    if (!self->has_reported) {
        report_skipped_rows(self, result->skipped, result->repeated_headers);
        report_grouped_numbers(self);
    }
    self->has_reported = true;
    if (self->input.bad_rows_path)
        KF_TRY(kf_save_bad_rows(split_reader, result->skipped.bad_rows));
    self->input.bad_rows_path = nullptr;
    KF_TRY(check_decimal_separators(self));
    /* A field that this pass did not read may yet show that the point is the decimal separator. */
    if (split_reader->consumer && kf_find_ambiguous_points(self) &&
        has_inferred_field(&self->source))
        return kf_validate_text_schema(&self->source);
    return kf_check_ambiguous_points(self);
}

static kf_status scan_split(kf_text_source *self, const kf_schema *projection,
                            kf_consumer *consumer, kf_split_reader *split_reader)
{
    rank_scan_result local_result;
    boundary_check result;
    KF_TRY(read_local_split(self, projection, consumer, self->start, split_reader, &local_result));
    KF_TRY(verify_split_boundaries(split_reader, &local_result, &result));
    if (result.first_wrong_rank >= 0)
        return kf_fail(self->arena.env, KF_ETYPE,
                       "%s was split inside a quoted cell; was it changed while being read?",
                       kf_get_text_file_name(self->input.splits.files));
    return result.is_complete ? finish_scan(self, split_reader, &result) : KF_OK;
}

kf_status kf_scan_text(kf_source *source, const kf_schema *projection, kf_consumer *consumer)
{
    kf_split_reader split_reader;
    kf_status status = scan_split(KF_CONTAINER_OF(source, kf_text_source, source), projection,
                                  consumer, &split_reader);
    kf_split_reader_free(&split_reader);
    return status;
}

/* What a rank knows of how the end of its split depends on the start. */
typedef struct split_candidates {
    rank_scan_result current, alternative;
    uint64_t limit; /* a record that reaches this offset covers the whole split */
} split_candidates;

static kf_status read_alternative(kf_text_source *self, rank_scan_result *result)
{
    kf_split_reader split_reader;
    kf_status status = read_local_split(self, &self->source.schema, nullptr, KF_ALTERNATIVE_START,
                                        &split_reader, result);
    kf_split_reader_free(&split_reader);
    return status;
}

/* Follows the candidates from the first wrong rank to `rank`. Returns whether they reach it. */
static bool derive_start(const split_candidates *candidates, const boundary_check *check, int rank,
                         uint64_t *start)
{
    *start = check->expected_start;
    for (int lower = check->first_wrong_rank; lower < rank; lower++) {
        const split_candidates *split = &candidates[lower];
        bool is_covered =
            split->limit != KF_END_OF_TEXT && *start != KF_UNKNOWN_START && *start >= split->limit;
        if (split->current.is_empty || is_covered)
            continue;
        const rank_scan_result *match =
            split->current.start == *start ? &split->current : &split->alternative;
        if (match->start != *start || match->stopped_early)
            return false;
        *start = match->end;
    }
    return rank >= check->first_wrong_rank;
}

/* Collective. Reads the split again if its start is found to be wrong. */
static kf_status repair_start(kf_text_source *self, const boundary_check *check,
                              split_candidates *local, kf_split_reader *split_reader)
{
    kf_communicator *comm = self->input.comm;
    kf_buffer gathered = {};
    uint64_t start;
    kf_status status = kf_allgather(comm, local, sizeof *local, &gathered, nullptr);
    bool is_known = status == KF_OK &&
                    derive_start((split_candidates *)gathered.data, check, comm->rank, &start);
    kf_buffer_free(comm->env, &gathered);
    if (!is_known || local->current.is_empty || local->current.start == start)
        return status;
    if (self->start == start)
        return kf_fail(self->arena.env, KF_EDATA, "%s was changed while being read",
                       kf_get_text_file_name(&self->input.splits.files[split_reader->begin.file]));
    self->start = start;
    kf_split_reader_free(split_reader);
    return read_local_split(self, &self->source.schema, nullptr, start, split_reader,
                            &local->current);
}

static kf_status validate_schema(kf_text_source *self, kf_split_reader *split_reader)
{
    split_candidates local;
    boundary_check result;
    self->source.splits_changed = false;
    KF_TRY(read_local_split(self, &self->source.schema, nullptr, self->start, split_reader,
                            &local.current));
    memcpy(&local.alternative, &local.current, sizeof local.current);
    local.limit = kf_get_first_file_limit(split_reader);
    for (;;) {
        KF_TRY(verify_split_boundaries(split_reader, &local.current, &result));
        if (result.is_complete)
            return finish_scan(self, split_reader, &result);
        /* No start depends on the last rank's end. */
        int rank = self->input.comm->rank;
        if (!self->source.splits_changed && rank >= result.first_wrong_rank &&
            rank + 1 < self->input.comm->size && split_reader->begin.offset > 0)
            KF_TRY(read_alternative(self, &local.alternative));
        self->source.splits_changed = true;
        KF_TRY(repair_start(self, &result, &local, split_reader));
    }
}

kf_status kf_validate_text_schema(kf_source *source)
{
    kf_split_reader split_reader;
    kf_status status =
        validate_schema(KF_CONTAINER_OF(source, kf_text_source, source), &split_reader);
    kf_split_reader_free(&split_reader);
    return status;
}
