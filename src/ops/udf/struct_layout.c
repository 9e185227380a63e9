/* Parses the description of a struct, and computes its memory layout.
 *
 * The layout follows the C rule: each member starts at the next multiple of its alignment, and the
 * struct's size is a multiple of the largest alignment. */
#include "ops/udf/struct_marshal.h"

#include "base/name_list.h"

#include <keyfold/records.h>

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static void compute_member_layout(kf_member *member)
{
    bool is_pointer = member->type.kind == KF_STRING && !member->item;
    if (kf_is_varlen(member->type)) {
        member->size = is_pointer ? sizeof(const char *) : sizeof(kf_bytes);
        member->alignment = _Alignof(kf_bytes);
    } else {
        member->size = kf_type_width(member->type);
        member->alignment = kf_type_width(kf_make_scalar_type(member->type.kind));
    }
    if (member->nullable && !is_pointer) {
        member->flag_offset = member->size;
        member->size += member->alignment;
    }
}

/* Parses text[0, size), stripping `?` and `list<...>` from the outside in. */
static kf_status parse_member(kf_arena *arena, const char *text, size_t size, size_t depth,
                              kf_member *member)
{
    static const char list[] = "list<";
    const size_t prefix = sizeof list - 1;
    member->nullable = size > 0 && text[size - 1] == '?';
    size -= member->nullable;

    if (size > prefix && strncmp(text, list, prefix) == 0 && text[size - 1] == '>') {
        if (depth == KF_MAX_LIST_DEPTH)
            return kf_fail(arena->env, KF_EUSAGE, "lists nest at most %d deep", KF_MAX_LIST_DEPTH);
        kf_member *item = kf_arena_zeroed(arena, 1, sizeof *item);
        if (!item)
            return KF_ENOMEM;
        KF_TRY(parse_member(arena, text + prefix, size - prefix - 1, depth + 1, item));
        member->item = item;
        member->type = kf_make_list_type(item->type);
    } else {
        const char *name = kf_arena_copy_string(arena, text, size);
        if (!name)
            return KF_ENOMEM;
        KF_TRY(kf_parse_type(arena->env, name, &member->type));
        if (!kf_has_values(member->type.kind) || member->type.depth > 0)
            return kf_fail(arena->env, KF_EUSAGE, "no C type stands for \"%s\"", name);
    }
    compute_member_layout(member);
    return KF_OK;
}

kf_status kf_parse_record_type(kf_arena *arena, const char *text, kf_record_type **type)
{
    kf_name_value *entries = nullptr;
    size_t count = 0;
    if (text[strspn(text, " ")] != '\0')
        KF_TRY(kf_split_names(arena, text, ':', &entries, &count));

    kf_record_type *parsed = kf_arena_zeroed(arena, 1, sizeof *parsed);
    kf_member *members = kf_arena_zeroed(arena, count, sizeof *members);
    kf_field *fields = kf_arena_zeroed(arena, count, sizeof *fields);
    if (!parsed || !members || !fields)
        return KF_ENOMEM;
    *parsed = (kf_record_type){members, count, 0, {fields, count, KF_MIN(count, 1)}, false};

    size_t alignment = 1;
    for (size_t i = 0; i < count; i++) {
        kf_member *member = &members[i];
        const char *type_text = entries[i].value ? entries[i].value : entries[i].name;
        KF_TRY(parse_member(arena, type_text, strlen(type_text), 0, member));
        member->name = entries[i].value ? entries[i].name : nullptr;
        member->offset = round_up(parsed->size, member->alignment);
        parsed->size = member->offset + member->size;
        parsed->has_pointers |= kf_is_varlen(member->type);
        alignment = KF_MAX(alignment, member->alignment);

        fields[i].type = member->type;
        fields[i].name = member->name ? member->name : kf_arena_printf(arena, "_%zu", i + 1);
        if (!fields[i].name)
            return KF_ENOMEM;
    }
    parsed->size = round_up(parsed->size, alignment);
    *type = parsed;
    return kf_check_record_size(arena->env, parsed->size, "a record");
}
