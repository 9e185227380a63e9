/* Derives from a column's statistics the uses to reject, and the reason. */
#include "formats/csv/ambiguity.h"

#include "base/provenance.h"
#include "comm/collective.h"

typedef enum diagnosis {
    NO_AMBIGUITY,
    ODD_CELL,        /* among numbers */
    IDENTIFIER,      /* 007 among numbers of other sizes, which therefore sort differently */
    BOOL_WORDS,      /* and no others */
    PADDED_FRACTION, /* 1.10 beside 1.1 */
} diagnosis;

static diagnosis diagnose_column(const uint64_t *counts, const uint64_t *maxima)
{
    if (maxima[KF_MAX_PADDED_FRACTION] > ~maxima[KF_MIN_FRACTION])
        return PADDED_FRACTION;
    if (counts[KF_COUNT_NUMBERS] > counts[KF_COUNT_WORDS]) {
        if (maxima[KF_ANY_ODD_CELL])
            return ODD_CELL;
        return maxima[KF_ANY_IDENTIFIER] ? IDENTIFIER : NO_AMBIGUITY;
    }
    bool has_only_bools = counts[KF_COUNT_BOOLS] > 0 && counts[KF_COUNT_NUMBERS] == 0 &&
                          counts[KF_COUNT_BOOLS] == counts[KF_COUNT_WORDS];
    return has_only_bools ? BOOL_WORDS : NO_AMBIGUITY;
}

static unsigned get_refused_uses(diagnosis found, const uint64_t *maxima)
{
    bool has_one_size = maxima[KF_MAX_NUMBER_SIZE] == ~maxima[KF_MIN_NUMBER_SIZE];
    if (found == PADDED_FRACTION)
        return KF_USE_KEY;
    if (found == ODD_CELL)
        return KF_USE_COMPUTE | KF_USE_ORDER | KF_USE_PLUS;
    return found == BOOL_WORDS || (found == IDENTIFIER && has_one_size)
               ? KF_USE_COMPUTE
               : KF_USE_COMPUTE | KF_USE_ORDER;
}

/* A reference to the option that sets the field's type, or nullptr. */
static const char *format_types_option(kf_arena *arena, const char *name, const char *type)
{
    static const char unquoted_characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    return name[strspn(name, unquoted_characters)]
               ? kf_arena_printf(arena, "\a--types `%.200s`=%s\a", name, type)
               : kf_arena_printf(arena, "\a--types %.200s=%s\a", name, type);
}

static const char *format_odd_cell_hint(kf_arena *arena, const kf_cell_example *example,
                                        const char *as_number)
{
    if (example->is_decorated)
        return "convert it with replace() and float()";
    if (example->thousands)
        return kf_arena_printf(
            arena, "give \a--thousands %c\a if that separates digit groups%s", example->thousands,
            example->has_decimal_comma ? ", or \a--decimal ,\a if it is the decimal separator"
                                       : "");
    if (example->has_decimal_comma)
        return "give \a--decimal ,\a if that is the decimal separator";
    const char *text = example->excerpt.text;
    if (example->is_quoted || !example->excerpt.is_complete || strchr(text, '\''))
        return kf_arena_printf(arena, "give %s \a--bad-rows skip\a to leave such rows out",
                               as_number);
    return kf_arena_printf(arena,
                           "give \a--null %s\a if it means a missing value, or %s \a--bad-rows "
                           "skip\a to leave such rows out",
                           text, as_number);
}

/* Completes "cannot order ", or nullptr. */
static const char *format_reason(kf_arena *arena, const char *name, diagnosis found,
                                 bool has_floats, const kf_cell_example *example,
                                 const char *location)
{
    const char *as_text = format_types_option(arena, name, "string");
    const char *as_value = format_types_option(arena, name,
                                               found == BOOL_WORDS                  ? "bool"
                                               : found == IDENTIFIER && !has_floats ? "int64"
                                                                                    : "float64");
    if (!as_text || !as_value)
        return nullptr;
    const char *text = example->excerpt.text;
    if (found == BOOL_WORDS)
        return kf_arena_printf(arena,
                               "field \"%.200s\": it is read as text, such as \"%s\" (%s); give %s",
                               name, text, location, as_value);
    if (found == PADDED_FRACTION)
        return kf_arena_printf(arena,
                               "field \"%.200s\": it has %s (%s) beside shorter fractions, so the "
                               "trailing zero may matter; give %s if these are identifiers, or %s "
                               "if they are numbers",
                               name, text, location, as_text, as_value);
    const char *hint = found == IDENTIFIER
                           ? kf_arena_printf(arena, "give %s to read it as numbers", as_value)
                           : format_odd_cell_hint(arena, example, as_value);
    return hint ? kf_arena_printf(arena,
                                  "field \"%.200s\": it is mostly numbers, but is read as text "
                                  "because of \"%s\" (%s); %s; %s keeps it as text",
                                  name, text, location, hint, as_text)
                : nullptr;
}

/* This rank's candidate for the input's first example of the diagnosis, or nullptr. */
static const kf_cell_example *get_example(const kf_column_statistics *statistics, diagnosis found,
                                          const uint64_t *maxima)
{
    if (found == PADDED_FRACTION)
        return statistics->maxima[KF_MAX_PADDED_FRACTION] == maxima[KF_MAX_PADDED_FRACTION]
                   ? &statistics->padded_fraction
                   : nullptr;
    const kf_cell_example *example =
        found == IDENTIFIER ? &statistics->identifier : &statistics->odd_cell;
    return example->is_set ? example : nullptr;
}

/* The lowest rank that has an example finds its line, and broadcasts the reason. */
static kf_status share_reason(kf_split_reader *split_reader, size_t field, diagnosis found,
                              const uint64_t *maxima, kf_buffer *message)
{
    kf_communicator *comm = split_reader->input->comm;
    const kf_cell_example *example =
        get_example(split_reader->column_statistics[field], found, maxima);
    uint64_t rank_complement = example ? ~(uint64_t)comm->rank : 0;
    KF_TRY(kf_allreduce_max(comm, &rank_complement, 1));
    int root = (int)~rank_complement;
    if (example && root == comm->rank) {
        const kf_text_file *file = &split_reader->input->splits.files[example->file];
        uint64_t line;
        KF_TRY(kf_read_buffer_find_line_number(&split_reader->reader.buffer, file, example->offset,
                                               &line));
        const char *location =
            kf_arena_printf(&split_reader->arena, "%s, line %llu", kf_get_text_file_name(file),
                            (unsigned long long)line);
        const char *reason =
            location
                ? format_reason(&split_reader->arena, split_reader->projection->fields[field].name,
                                found, maxima[KF_ANY_FLOAT], example, location)
                : nullptr;
        if (!reason)
            return KF_ENOMEM;
        KF_TRY(kf_buffer_append(comm->env, message, reason, strlen(reason) + 1));
    }
    return kf_broadcast_buffer(comm, root, message);
}

static kf_status resolve_field(const kf_text_source *self, kf_split_reader *split_reader,
                               size_t field, const uint64_t *counts, const uint64_t *maxima)
{
    kf_env *env = self->arena.env;
    const kf_field *resolved = &self->source.schema.fields[field];
    if (self->source.is_inferred[field] &&
        kf_infer_kind(self->type_flags[field]) != resolved->type.kind)
        return KF_OK; /* the statistics are for another type */
    diagnosis found = diagnose_column(counts, maxima);
    if (found == NO_AMBIGUITY)
        return kf_resolve_provenance(env, resolved->provenance, 0, nullptr);
    kf_buffer message = {};
    kf_status status = share_reason(split_reader, field, found, maxima, &message);
    if (status == KF_OK)
        status = kf_resolve_provenance(env, resolved->provenance, get_refused_uses(found, maxima),
                                       (const char *)message.data);
    kf_buffer_free(env, &message);
    return status;
}

kf_status kf_resolve_column_statistics(const kf_text_source *self, kf_split_reader *split_reader)
{
    size_t field_count = split_reader->projection->count, column_count = 0;
    for (size_t i = 0; i < field_count; i++)
        column_count += split_reader->column_statistics[i] != nullptr;
    if (column_count == 0)
        return KF_OK;
    uint64_t (*counts)[KF_STATISTICS_COUNTS] =
        kf_arena_array(&split_reader->arena, column_count, sizeof *counts);
    uint64_t (*maxima)[KF_STATISTICS_MAXIMA] =
        kf_arena_array(&split_reader->arena, column_count, sizeof *maxima);
    if (!counts || !maxima)
        return KF_ENOMEM;
    for (size_t i = 0, next = 0; i < field_count; i++) {
        if (!split_reader->column_statistics[i])
            continue;
        memcpy(counts[next], split_reader->column_statistics[i]->counts, sizeof *counts);
        memcpy(maxima[next++], split_reader->column_statistics[i]->maxima, sizeof *maxima);
    }
    KF_TRY(kf_allreduce_sum(self->input.comm, *counts, column_count * KF_STATISTICS_COUNTS));
    KF_TRY(kf_allreduce_max(self->input.comm, *maxima, column_count * KF_STATISTICS_MAXIMA));
    for (size_t i = 0; i < field_count; i++)
        if (split_reader->column_statistics[i])
            KF_TRY(resolve_field(self, split_reader, i, *counts++, *maxima++));
    return KF_OK;
}

const char *kf_find_ambiguous_points(const kf_text_source *self)
{
    const kf_schema *schema = &self->source.schema;
    const char *name = nullptr;
    for (size_t i = self->input.dialect.thousands ? 0 : schema->count; i-- > 0;) {
        unsigned type_flags = kf_is_number(schema->fields[i].type.kind) ? self->type_flags[i] : 0;
        if (type_flags & KF_CELL_HAS_DECIMAL_POINT)
            return nullptr;
        name = type_flags & KF_CELL_HAS_POINT ? schema->fields[i].name : name;
    }
    return name;
}

kf_status kf_check_ambiguous_points(const kf_text_source *self)
{
    const char *name = kf_find_ambiguous_points(self);
    if (!name)
        return KF_OK;
    return kf_fail(self->arena.env, KF_EDATA,
                   "%s: every point in the numbers of field \"%s\" has three digits after it; give "
                   "\a--thousands .\a if it separates digit groups, or \a--decimal .\a if it is "
                   "the decimal separator",
                   kf_get_text_file_name(&self->input.splits.files[self->input.splits.first_file]),
                   name);
}
