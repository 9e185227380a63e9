/* The table of scalar types.
 *
 * A kind is logical: it gives values their meaning. Its physical kind is their representation, by
 * which they are hashed, compared, sorted, shuffled and stored. */
#ifndef KF_DATA_TYPE_INFO_H
#define KF_DATA_TYPE_INFO_H

#include <keyfold/types.h>

constexpr int KF_KIND_COUNT = KF_TIMESTAMP_NS + 1;

typedef enum kf_type_class {
    KF_CLASS_NONE = 0,
    KF_CLASS_NULL = 1 << 0,
    KF_CLASS_BOOL = 1 << 1,
    KF_CLASS_SIGNED = 1 << 2,
    KF_CLASS_UNSIGNED = 1 << 3,
    KF_CLASS_FLOAT = 1 << 4,
    KF_CLASS_TEXT = 1 << 5,
    KF_CLASS_TIME = 1 << 6, /* see time_types.h */
    KF_CLASS_INTEGER = KF_CLASS_SIGNED | KF_CLASS_UNSIGNED,
    KF_CLASS_NUMBER = KF_CLASS_INTEGER | KF_CLASS_FLOAT
} kf_type_class;

/* Parses all `size` bytes into *value. Returns false if they are not a value of the kind. */
typedef bool kf_scalar_parser(const char *text, size_t size, void *value);

/* Prints *value, without a NUL, into a buffer of KF_NUMBER_BYTES. Returns the end. */
typedef char *kf_scalar_printer(char *to, const void *value);

/* Casts `count` values, which kf_widen_numbers() wrote to `words`, in place: the result is the
 * widened form of kind `to`. Sets inexact[i / length] if `to` cannot represent words[i]. */
typedef void kf_scalar_caster(kf_kind from, kf_kind to, void *words, size_t count, size_t length,
                              uint8_t *inexact);

typedef struct kf_type_info {
    const char *name;
    size_t width;
    kf_kind physical_kind;
    kf_type_class type_class;
    kf_scalar_parser *parse;  /* nullptr if the kind is parsed as a wider one, or is text */
    kf_scalar_printer *print; /* nullptr for text */
    kf_scalar_caster *cast;   /* from compatible kinds to this one; nullptr if there are none */
} kf_type_info;

extern const kf_type_info kf_type_infos[KF_KIND_COUNT] __attribute__((visibility("hidden")));

static inline kf_kind kf_get_physical_kind(kf_kind kind)
{
    return kf_type_infos[kind].physical_kind;
}

/* `classes` is a set of kf_type_class flags. */
static inline bool kf_is_in_class(kf_kind kind, unsigned classes)
{
    return (kf_type_infos[kind].type_class & classes) != 0;
}

static inline bool kf_is_signed(kf_kind kind)
{
    return kf_is_in_class(kind, KF_CLASS_SIGNED);
}

static inline bool kf_is_unsigned(kf_kind kind)
{
    return kf_is_in_class(kind, KF_CLASS_UNSIGNED);
}

static inline bool kf_is_integer(kf_kind kind)
{
    return kf_is_in_class(kind, KF_CLASS_INTEGER);
}

static inline bool kf_is_float(kf_kind kind)
{
    return kf_is_in_class(kind, KF_CLASS_FLOAT);
}

static inline bool kf_is_number(kf_kind kind)
{
    return kf_is_in_class(kind, KF_CLASS_NUMBER);
}

static inline bool kf_is_text(kf_kind kind)
{
    return kf_is_in_class(kind, KF_CLASS_TEXT);
}

static inline bool kf_is_time(kf_kind kind)
{
    return kf_is_in_class(kind, KF_CLASS_TIME);
}

static inline bool kf_has_values(kf_kind kind)
{
    return kind != KF_UNUSED && kind != KF_NULL;
}

/* The 64-bit kind (int64, uint64 or float64) that represents every physical value of `kind`, which
 * is not text. */
static inline kf_kind kf_get_widened_kind(kf_kind kind)
{
    kf_kind physical_kind = kf_get_physical_kind(kind);
    if (kf_is_float(physical_kind))
        return KF_FLOAT64;
    return physical_kind == KF_UINT64 ? KF_UINT64 : KF_INT64;
}

/* Prints a value that is not text, as str() does. See kf_scalar_printer. */
static inline char *kf_print_scalar(char *to, kf_kind kind, const void *value)
{
    return kf_type_infos[kind].print(to, value);
}

#endif
