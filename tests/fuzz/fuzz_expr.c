/* Parses, binds and evaluates any text as assignments. The scalar and SIMD code must agree, and the
 * value of a null must be zeros. */
#include "data/compare.h"
#include "expr/bound_expr.h"
#include "support/sample_batch.h"

#include <stdlib.h>

constexpr int ROWS = 13 * SAMPLE_PERIOD;
constexpr int BUDGET = 256 << 10;

static void require_true(bool condition)
{
    if (!condition)
        abort();
}

static void check_nulls(kf_type type, kf_column column)
{
    size_t width = kf_type_width(type);
    for (size_t byte = 0; byte < ROWS * width; byte++)
        require_true(!kf_is_null(column, byte / width) || ((char *)column.values)[byte] == 0);
}

static kf_status try_assignment(kf_arena *arena, const kf_assignment *assignment,
                                const kf_batch *batch)
{
    kf_bound_expr *bound_expr;
    kf_column simd, scalar;
    KF_TRY(kf_bind_expr(arena, assignment->expr, batch->schema, assignment->name, &bound_expr));
    KF_TRY(kf_evaluate_expr(bound_expr, batch, arena, &simd));
    bound_expr->use_avx2 = false;
    require_true(kf_evaluate_expr(bound_expr, batch, arena, &scalar) == KF_OK);
    kf_type type = kf_get_expr_type(bound_expr);
    check_nulls(type, simd);
    for (size_t row = 0; row < ROWS; row++)
        require_true(kf_compare_values(type, simd, row, scalar, row % SAMPLE_PERIOD) == 0);
    return KF_OK;
}

static kf_status try_text(kf_arena *arena, const char *text)
{
    kf_batch batch;
    kf_assignment *assignments;
    size_t count;
    KF_TRY(make_sample_batch(arena, ROWS, &batch));
    KF_TRY(kf_parse_assignments(arena, text, &assignments, &count));
    for (size_t i = 0; i < count; i++) {
        kf_status status = try_assignment(arena, &assignments[i], &batch);
        require_true(status == arena->env->error.status);
        arena->env->error.status = KF_OK;
    }
    return KF_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    kf_env env;
    kf_env_init(&env, BUDGET, "/var/tmp");
    kf_arena arena = {.env = &env};
    kf_status status = try_text(&arena, kf_arena_copy_string(&arena, (const char *)data, size));
    require_true(status == env.error.status);
    kf_arena_free(&arena);
    require_true(env.memory.used == 0);
    kf_env_destroy(&env);
    return 0;
}
