/* `x in (1, 2, 3, ...)` for a list of literals, as a hash table built at bind time.
 *
 * The literals are converted to the type of x; any that it cannot represent are omitted. Slots
 * store the values inline, and an unused slot repeats a member, so a probe compares a fixed number
 * of slots without branching. */
#include "data/hash.h"
#include "data/time_types.h"
#include "expr/functions/time/functions.h"
#include "expr/kernel.h"

constexpr int SLOTS_PER_MEMBER = 8;
constexpr int MIN_SLOT_COUNT = 512;

typedef struct hash_set {
    kf_field field;
    kf_kind member_kind; /* the field's, or the kind of time that was widened to it */
    size_t width;
    char *slots; /* slot_count slots, then an overflow area for linear probing */
    size_t slot_count;
    size_t max_probe_length; /* the longest probe sequence of any member */
} hash_set;

static uint64_t *hash_values(kf_arena *arena, hash_set *table, void *values, size_t count)
{
    uint64_t *hashes = kf_arena_array(arena, count, sizeof *hashes);
    kf_schema schema = {&table->field, 1, 1};
    for (size_t first = 0; hashes && first < count; first += KF_BATCH_ROWS) {
        kf_column column = {(char *)values + first * table->width, nullptr};
        kf_batch batch = {&schema, &column, KF_MIN(count - first, KF_BATCH_ROWS), 0};
        kf_hash_keys(&batch, 1, hashes + first);
    }
    return hashes;
}

static inline bool are_values_equal(kf_kind kind, const void *a, const void *b)
{
    if (kind == KF_STRING)
        return kf_strings_are_equal(a, b);
    if (kind == KF_FLOAT64)
        return *(const double *)a == *(const double *)b;
    return *(const kf_word *)a == *(const kf_word *)b;
}

KF_ALWAYS_INLINE void probe_set_of_kind(const kf_kernel_args *args, const uint64_t *hashes,
                                        kf_kind kind, size_t width)
{
    const hash_set table = *(const hash_set *)args->node->state;
    const char *values = args->operands[0].values;
    uint8_t *restrict results = args->values;
    for (size_t row = 0, rows = args->rows; row < rows; row++) {
        const char *slot = table.slots + kf_hash_to_range(hashes[row], table.slot_count) * width;
        bool is_found = false;
        for (size_t i = 0; i < table.max_probe_length; i++)
            is_found |= are_values_equal(kind, values + row * width, slot + i * width);
        results[row] = is_found;
    }
}

static kf_status probe_set(const kf_kernel_args *args)
{
    hash_set *table = args->node->state;
    const uint64_t *hashes =
        hash_values(args->scratch, table, args->operands[0].values, args->rows);
    if (!hashes)
        return KF_ENOMEM;
    if (kf_is_text(table->field.type.kind))
        probe_set_of_kind(args, hashes, KF_STRING, sizeof(kf_string));
    else if (table->field.type.kind == KF_FLOAT64)
        probe_set_of_kind(args, hashes, KF_FLOAT64, sizeof(double));
    else
        probe_set_of_kind(args, hashes, KF_INT64, sizeof(int64_t));
    return KF_OK;
}

/* Converts `literal` to `kind`. Returns false if `kind` cannot represent it. */
static bool convert_member(const kf_literal *literal, kf_kind kind, void *member)
{
    if (kf_is_text(kind)) {
        *(kf_string *)member = literal->value.string;
        return true;
    }
    if (kf_is_time(kind))
        return kf_instant_to_exact_ticks(
            kind,
            kf_ticks_to_instant(literal->kind, kf_load_ticks(literal->kind, &literal->value, 0)),
            member);
    long double value = literal->kind == KF_BOOL
                            ? literal->value.boolean
                            : kf_to_long_double(literal->kind, literal->value.bits);
    uint64_t word = 0;
    if (kind == KF_FLOAT64)
        word = kf_float64_to_bits((double)value);
    else if (value >= -0x1p63L && value < 0x1p64L)
        word = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    *(kf_word *)member = word;
    return kf_to_long_double(kind, word) == value;
}

static void insert_member(hash_set *table, bool *is_occupied, const char *member, uint64_t hash)
{
    size_t home_slot = kf_hash_to_range(hash, table->slot_count);
    size_t slot = home_slot;
    while (is_occupied[slot] &&
           !are_values_equal(table->field.type.kind, member, table->slots + slot * table->width))
        slot++;
    is_occupied[slot] = true;
    memcpy(table->slots + slot * table->width, member, table->width);
    table->max_probe_length = KF_MAX(table->max_probe_length, slot - home_slot + 1);
}

static kf_status fill_set(kf_arena *arena, hash_set *table, kf_bound_node *const *literals,
                          size_t count)
{
    size_t width = table->width;
    table->slot_count = KF_MAX(SLOTS_PER_MEMBER * count, MIN_SLOT_COUNT);
    size_t capacity = table->slot_count + count;
    table->slots = kf_arena_array(arena, capacity, width);
    bool *is_occupied = kf_arena_zeroed(arena, capacity, sizeof *is_occupied);
    char *members = kf_arena_array(arena, count, width);
    if (!table->slots || !is_occupied || !members)
        return KF_ENOMEM;
    size_t member_count = 0;
    for (size_t i = 0; i < count; i++)
        member_count += convert_member(literals[i]->literal, table->member_kind,
                                       members + member_count * width);
    const uint64_t *hashes = hash_values(arena, table, members, member_count);
    if (!hashes)
        return KF_ENOMEM;
    for (size_t slot = 0; member_count && slot < capacity; slot++)
        memcpy(table->slots + slot * width, members, width);
    for (size_t i = 0; i < member_count; i++)
        insert_member(table, is_occupied, members + i * width, hashes[i]);
    return KF_OK;
}

kf_status kf_bind_in_list(kf_binder *binder, kf_bound_node *node)
{
    kf_bound_node **operands = node->operands;
    kf_type type = operands[0]->type;
    size_t literal_count = node->operand_count - 1;
    KF_TRY(kf_parse_time_literals(binder, node, 0));
    for (size_t i = 1; i <= literal_count; i++)
        KF_TRY(kf_check_comparable(binder, operands[i]->expr->location, operands[0], operands[i]));
    if (!kf_is_scalar(type))
        return kf_fail_operand_type(binder, node, 0, "a number or a string");
    node->operand_count = 1;
    if (type.kind == KF_NULL) {
        node->evaluator = kf_evaluate_null;
        return kf_set_kernel(node, KF_BOOL, nullptr);
    }
    if (!kf_is_text(type.kind))
        KF_TRY(kf_insert_cast(binder, &operands[0], kf_get_widened_kind(type.kind)));
    hash_set *table = kf_arena_zeroed(binder->arena, 1, sizeof *table);
    if (!table)
        return KF_ENOMEM;
    table->field = (kf_field){"member", operands[0]->type};
    table->member_kind = kf_is_time(type.kind) ? type.kind : table->field.type.kind;
    table->width = kf_type_width(table->field.type);
    node->state = table;
    KF_TRY(fill_set(binder->arena, table, operands + 1, literal_count));
    return kf_set_kernel(node, KF_BOOL, probe_set);
}
