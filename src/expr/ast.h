/* The syntax of expressions: tokens, abstract syntax trees and source locations. */
#ifndef KF_EXPR_AST_H
#define KF_EXPR_AST_H

#include "expr/expr.h"

constexpr int KF_MAX_EXPR_BYTES = 1 << 20;
constexpr int KF_MAX_EXPR_NESTING = 200; /* nested brackets and prefix operators */
/* The height of the syntax tree. */
constexpr int KF_MAX_EXPR_DEPTH = 2000;
constexpr int KF_MAX_EXPR_OPERATIONS = 10000;
constexpr int KF_MAX_CALL_ARGUMENTS = 255;

typedef struct kf_source_location {
    const char *text; /* the complete source text, NUL-terminated */
    const char *position;
} kf_source_location;

/* Appends `location` to the message of the error just recorded, and returns its status. */
kf_status kf_append_error_location(kf_env *env, kf_source_location location);

#define kf_fail_at(env, location, status, ...)                                                     \
    (kf_record_error(env, status, __VA_ARGS__), kf_append_error_location(env, location),           \
     (kf_status)(status))

typedef struct kf_literal {
    kf_kind kind; /* null, bool, int64, uint64, float64, string or bytes; once bound, also a time */
    union {
        uint8_t boolean;
        int32_t days;
        int64_t integer;
        uint64_t bits;
        double float64;
        kf_string string;
    } value;
} kf_literal;

typedef enum kf_token_kind {
    KF_TOKEN_END,
    KF_TOKEN_IDENTIFIER, /* a name or a keyword */
    KF_TOKEN_QUOTED_NAME,
    KF_TOKEN_LITERAL,
    KF_TOKEN_SYMBOL
} kf_token_kind;

typedef struct kf_token {
    kf_token_kind kind;
    kf_source_location location;
    const char *end;
    const char *name; /* of an identifier, a quoted name or a symbol */
    kf_literal literal;
} kf_token;

/* Replaces the token by the one after it. */
kf_status kf_read_next_token(kf_arena *arena, kf_token *token);

typedef enum kf_expr_kind {
    KF_EXPR_LITERAL,
    KF_EXPR_NAME,
    KF_EXPR_CALL,
    KF_EXPR_OPERATOR
} kf_expr_kind;

struct kf_expr {
    kf_expr_kind kind;
    kf_source_location location;
    const char *name;
    kf_literal literal;
    const kf_expr *const *operands;
    size_t operand_count;
    size_t depth;
    size_t operation_count; /* counting a shared operand each time, as evaluation does */
};

#endif
