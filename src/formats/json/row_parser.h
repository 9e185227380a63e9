/* Parses JSON objects, one a line, into columns. This header is also compiled as C++. All calls are
 * local. */
#ifndef KF_FORMATS_JSON_ROW_PARSER_H
#define KF_FORMATS_JSON_ROW_PARSER_H

#include <keyfold/types.h>

#ifdef __cplusplus
extern "C" {
#endif

constexpr unsigned KF_JSON_MAX_LIST_DEPTH = 8;
constexpr unsigned KF_JSON_SCALAR_DEPTH_SHIFT = 12;
constexpr unsigned KF_JSON_ARRAY_DEPTH_SHIFT = 22;

/* What a member's values have been. Bit SHIFT + d is set for a scalar, or an array, inside d
 * arrays. An object inside an array counts as a string: its JSON text. */
enum {
    KF_JSON_PRESENT = 1 << 0,
    KF_JSON_PARENT = 1 << 1, /* an object with members */
    KF_JSON_LEAF = 1 << 2,   /* neither an object nor null */
    KF_JSON_BOOL = 1 << 3,
    KF_JSON_INTEGER = 1 << 4,
    KF_JSON_NEGATIVE = 1 << 5,
    KF_JSON_ABOVE_INT64 = 1 << 6,
    KF_JSON_BIG_INTEGER = 1 << 7, /* beyond 64 bits */
    KF_JSON_FLOAT = 1 << 8,
    KF_JSON_STRING = 1 << 9
};

/* A member at any depth, identified by its dotted name. */
typedef struct kf_json_member {
    /* The key and the parent with which it last appeared. The words hold the first 16 bytes of the
     * key and its closing quote. */
    uint64_t key_words[2], key_masks[2];
    const char *key;
    size_t key_size;
    const struct kf_json_member *parent;
    struct kf_json_member *next_sibling, *first_child; /* as in the last row: a prediction */

    uint64_t last_attempt; /* the last that saw it */
    uint32_t flags;        /* of the accepted rows */
    uint32_t row_flags;    /* of that attempt, if they add to `flags` */
    struct kf_json_member *next_pending;

    kf_column column; /* zeros unless the pass stores its values */
    kf_type type;
    size_t item_width; /* of `type` without its lists */
    bool has_explicit_type;
    bool is_classified; /* the pass parses its values; otherwise it skips them */
    bool is_ignored;    /* `columns` excludes it and its children */

    const char *name;
    bool is_field;
    uint32_t shared_flags; /* those that all ranks have */
    struct kf_json_member *next_changed;
} kf_json_member;

typedef enum kf_json_result {
    KF_JSON_OK,
    KF_JSON_BAD_ROW, /* see `cause` */
    KF_JSON_FAILED   /* a callback failed */
} kf_json_result;

typedef struct kf_json_rows kf_json_rows;

/* The callbacks that return a pointer return nullptr on failure. */
typedef struct kf_json_callbacks {
    kf_json_member *(*find_member)(kf_json_rows *rows, const kf_json_member *parent,
                                   const char *key, size_t size);
    /* Aligned to 16, and valid until the batch is pushed. */
    void *(*allocate)(kf_json_rows *rows, size_t size);
    /* Parses a string's content, or another scalar's token, as the member's explicit kind. */
    kf_json_result (*convert)(kf_json_rows *rows, const kf_json_member *member, const char *text,
                              size_t size, void *value);
    /* Accepts the row at `row_count`. Called only if it has `pending` members or fills the batch.
     * Returns false to stop. */
    bool (*commit_row)(kf_json_rows *rows);
    /* Restores the row at `row_count` to nulls. */
    void (*clear_row)(kf_json_rows *rows);
    /* Returns false to stop, and true to skip the line. */
    bool (*reject_row)(kf_json_rows *rows, const char *line);
} kf_json_callbacks;

struct kf_json_rows {
    const kf_json_callbacks *callbacks;
    kf_json_member *root;
    size_t row_count, row_capacity;   /* the columns are null from row_count on */
    uint64_t attempt;                 /* increases with each attempt to parse a line */
    kf_json_member *pending;          /* the row's members with new flags, in order */
    const char *cause;                /* of a bad row */
    const kf_json_member *bad_member; /* or nullptr */
};

typedef struct kf_json_parser kf_json_parser;

/* The bytes that a parser allocates for each byte of its longest text. */
constexpr size_t KF_JSON_PARSER_EXPANSION = 6;

/* nullptr if out of memory. */
kf_json_parser *kf_json_parser_new(void);
void kf_json_parser_free(kf_json_parser *parser);

/* Parses `size` bytes of lines that end in LF, after which 64 bytes must be readable. Stored
 * strings borrow from `text`. Returns false if a callback stopped it, or if out of memory. */
bool kf_parse_json_lines(kf_json_parser *parser, kf_json_rows *rows, const char *text, size_t size);

#ifdef __cplusplus
}
#endif

#endif
