/* matches() and extract(), implemented with PCRE2.
 *
 * A literal pattern is JIT-compiled at bind time, so an error in it is reported before any data is
 * read. A pattern from a field is compiled whenever it differs from the previous one. Strings match
 * by code points, with Unicode's \w and \d as in Python; bytes match as bytes. */
#include "base/buffer.h"
#include "expr/kernel.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

constexpr int MIN_STACK_BYTES = 32 << 10;

typedef struct compiled_regex {
    kf_env *env;
    pcre2_general_context *general_context;
    pcre2_compile_context *compile_context;
    pcre2_match_context *match_context;
    pcre2_jit_stack *stack;
    pcre2_code *code;
    pcre2_match_data *match_data;
    kf_buffer source;
    bool is_bytes, is_jit_compiled;
    uint32_t group_count;
    char error_message[200]; /* set if `code` is nullptr */
} compiled_regex;

static void *allocate_block(size_t size, void *env)
{
    return kf_alloc(env, size);
}

static void free_block(void *block, void *env)
{
    kf_free(env, block);
}

static void free_code(compiled_regex *regex)
{
    pcre2_match_data_free(regex->match_data);
    pcre2_code_free(regex->code);
    regex->match_data = nullptr;
    regex->code = nullptr;
}

static void free_regex(void *object)
{
    compiled_regex *regex = object;
    free_code(regex);
    pcre2_jit_stack_free(regex->stack);
    pcre2_match_context_free(regex->match_context);
    pcre2_compile_context_free(regex->compile_context);
    pcre2_general_context_free(regex->general_context);
    kf_buffer_free(regex->env, &regex->source);
}

static const char *format_regex_error(compiled_regex *regex, int error)
{
    pcre2_get_error_message(error, (PCRE2_UCHAR *)regex->error_message,
                            sizeof regex->error_message);
    return regex->error_message;
}

/* An invalid pattern returns KF_OK and leaves `code` nullptr. */
static kf_status compile_regex(compiled_regex *regex, kf_string_view source, bool use_jit)
{
    free_code(regex);
    regex->source.size = 0;
    KF_TRY(kf_buffer_reserve(regex->env, &regex->source, source.size));
    KF_TRY(kf_buffer_append(regex->env, &regex->source, source.data, source.size));
    int error = 0;
    size_t offset = 0;
    uint32_t options = regex->is_bytes ? PCRE2_NEVER_UTF : PCRE2_UTF | PCRE2_UCP;
    regex->code =
        pcre2_compile((PCRE2_SPTR)source.data, source.size, options | PCRE2_NEVER_BACKSLASH_C,
                      &error, &offset, regex->compile_context);
    if (!regex->code) {
        format_regex_error(regex, error);
        return regex->env->error.status;
    }
    size_t jit_size = 0;
    if (use_jit && pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE) == 0)
        pcre2_pattern_info(regex->code, PCRE2_INFO_JITSIZE, &jit_size);
    regex->is_jit_compiled = jit_size > 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    regex->match_data = pcre2_match_data_create_from_pattern(regex->code, regex->general_context);
    return regex->env->error.status;
}

static kf_status create_contexts(compiled_regex *regex)
{
    size_t stack_size = kf_get_quota(regex->env, KF_QUOTA_REGEX_STACK);
    regex->general_context = pcre2_general_context_create(allocate_block, free_block, regex->env);
    if (!regex->general_context)
        return KF_ENOMEM;
    regex->compile_context = pcre2_compile_context_create(regex->general_context);
    regex->match_context = pcre2_match_context_create(regex->general_context);
    if (!regex->compile_context || !regex->match_context)
        return KF_ENOMEM;
    regex->stack = pcre2_jit_stack_create(MIN_STACK_BYTES, stack_size, regex->general_context);
    pcre2_jit_stack_assign(regex->match_context, nullptr, regex->stack);
    pcre2_set_heap_limit(regex->match_context, (uint32_t)(stack_size >> 10));
    return regex->env->error.status;
}

static kf_status bind_pattern(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(kf_coerce_to_text(binder, node, 0));
    KF_TRY(kf_coerce_to_text(binder, node, 1));
    compiled_regex *regex = kf_arena_zeroed(binder->arena, 1, sizeof *regex);
    if (!regex)
        return KF_ENOMEM;
    regex->env = binder->env;
    regex->is_bytes = node->operands[0]->type.kind == KF_BYTES;
    node->state = regex;
    KF_TRY(kf_arena_defer(binder->arena, free_regex, regex));
    KF_TRY(create_contexts(regex));

    const kf_bound_node *source = node->operands[1];
    if (!source->literal)
        return KF_OK;
    KF_TRY(compile_regex(regex, kf_get_string_view(&source->literal->value.string), true));
    if (!regex->code)
        return kf_fail_at(binder->env, source->expr->location, KF_EUSAGE, "bad pattern: %s",
                          regex->error_message);
    return KF_OK;
}

static kf_status recompile_if_changed(const kf_kernel_args *args, size_t row)
{
    compiled_regex *regex = args->node->state;
    kf_string_view source = kf_get_text_operand(args, 1, row);
    if (regex->code && source.size == regex->source.size &&
        memcmp(source.data, regex->source.data, source.size) == 0)
        return KF_OK;
    KF_TRY(compile_regex(regex, source, args->operands[1].stride == 0));
    return regex->code ? KF_OK : kf_fail_row(args, row, "bad pattern: %s", regex->error_message);
}

static inline kf_status search_row(const kf_kernel_args *args, size_t row, bool *is_found)
{
    compiled_regex *regex = args->node->state;
    if (!args->node->operands[1]->literal)
        KF_TRY(recompile_if_changed(args, row));
    const kf_string *string = kf_get_string_operand(args, 0, row);
    PCRE2_SPTR data = (PCRE2_SPTR)kf_string_data(string);
    size_t size = kf_string_size(string);
    /* pcre2_jit_match() is faster, but does not validate UTF-8. */
    int match_result =
        regex->is_jit_compiled && (regex->is_bytes || kf_string_is_ascii(string))
            ? pcre2_jit_match(regex->code, data, size, 0, 0, regex->match_data,
                              regex->match_context)
            : pcre2_match(regex->code, data, size, 0, 0, regex->match_data, regex->match_context);
    *is_found = match_result >= 0;
    if (match_result >= PCRE2_ERROR_NOMATCH)
        return KF_OK;
    KF_TRY(regex->env->error.status);
    return kf_fail_row(args, row, "the search gave up: %s",
                       format_regex_error(regex, match_result));
}

static kf_status match_regex(const kf_kernel_args *args)
{
    uint8_t *results = args->values;
    KF_FOR_ACTIVE_ROWS (args, row) {
        bool is_found = false;
        KF_TRY(search_row(args, row, &is_found));
        results[row] = is_found;
    }
    return KF_OK;
}

kf_status kf_bind_matches(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(bind_pattern(binder, node));
    return kf_set_kernel(node, KF_BOOL, match_regex);
}

static kf_status extract_group(const kf_kernel_args *args)
{
    const compiled_regex *regex = args->node->state;
    kf_string *results = args->values;
    KF_FOR_ACTIVE_ROWS (args, row) {
        bool is_found = false;
        uint64_t group = args->node->operand_count > 2 ? kf_get_word_operand(args, 2, row) : 0;
        KF_TRY(search_row(args, row, &is_found));
        if (group > regex->group_count)
            return kf_fail_row(args, row, "the pattern has no such group");
        const size_t *span = pcre2_get_ovector_pointer(regex->match_data) + 2 * group;
        if (is_found && span[0] != PCRE2_UNSET && span[0] <= span[1])
            results[row] =
                kf_slice_string(kf_get_string_operand(args, 0, row), span[0], span[1] - span[0]);
        else
            args->nulls[row] = 1;
    }
    return KF_OK;
}

kf_status kf_bind_extract(kf_binder *binder, kf_bound_node *node)
{
    KF_TRY(bind_pattern(binder, node));
    if (node->operand_count > 2) {
        KF_TRY(kf_coerce_to_integer(binder, node, 2));
        const compiled_regex *regex = node->state;
        const kf_bound_node *group = node->operands[2];
        if (regex->code && group->literal && group->literal->value.bits > regex->group_count)
            return kf_fail_at(binder->env, group->expr->location, KF_EUSAGE,
                              "the pattern has no such group: it has %u", regex->group_count);
    }
    node->produces_nulls = true;
    return kf_set_kernel(node, node->operands[0]->type.kind, extract_group);
}
