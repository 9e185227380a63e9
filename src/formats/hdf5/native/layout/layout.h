/* The mapping from fields to HDF5 datasets. docs/format.md describes it for users. */
#ifndef KF_FORMATS_HDF5_NATIVE_LAYOUT_LAYOUT_H
#define KF_FORMATS_HDF5_NATIVE_LAYOUT_LAYOUT_H

#include "formats/hdf5/library.h"

#define KF_VERSION_NAME "keyfold_format"
#define KF_METADATA_GROUP "_keyfold"
#define KF_MANIFEST_DATASET KF_METADATA_GROUP "/description"

constexpr int KF_MAX_FORMAT_VERSION = 2;
/* The arrays follow the superblock, and the rest of HDF5's metadata follows the arrays. */
constexpr int KF_SUPERBLOCK_BYTES = 48;
constexpr int KF_MAX_SEGMENT_BYTES = 256 << 10; /* unless one element is larger */
constexpr int KF_MAX_FIXED_STRING_BYTES = 1024;

/* A checksummed range of an array's elements, which starts at the end of the previous segment. */
typedef struct kf_segment {
    uint64_t end;
    uint64_t checksum;
} kf_segment;

/* One dataset. */
typedef struct kf_array {
    const char *path;
    kf_kind kind;
    uint32_t length; /* numbers per element, or the bytes of a fixed-length KF_STRING */
    bool is_stored;
    uint64_t count;
    uint64_t first_segment, segment_count; /* in the file's table of segments */
    uint64_t address;                      /* set only by the writer */
} kf_array;

enum {
    KF_MASK,
    KF_OFFSETS, /* of lists and variable-length strings */
    KF_VALUES,  /* of all but lists, whose items are the next level */
    KF_ARRAY_ROLE_COUNT
};

/* A field has one level, plus one for each level of list nesting. */
typedef struct kf_level {
    kf_type type;
    const char *path;
    kf_array arrays[KF_ARRAY_ROLE_COUNT];
} kf_level;

typedef struct kf_levels {
    kf_level *items;
    size_t count;
    size_t *field_starts; /* the index of each field's first level */
} kf_levels;

/* The oldest format version that can store the fields, so that older releases read what they can.
 */
int kf_get_format_version(const kf_schema *schema);

/* The stored value of a null date or timestamp, which for 64 bits is NumPy's NaT. */
static inline int64_t kf_get_time_fill_value(kf_kind kind)
{
    return kind == KF_DATE ? INT32_MIN : INT64_MIN;
}

/* Computes the initial layout, with no null masks and no fixed-length strings. */
kf_status kf_compute_layout(kf_arena *arena, const kf_schema *schema, kf_levels *levels);

void kf_set_fixed_length(kf_level *level, uint32_t width);

static inline bool kf_is_fixed_length(const kf_level *level)
{
    return level->arrays[KF_VALUES].kind == KF_STRING;
}

kf_array kf_make_segment_table(uint64_t segments);

size_t kf_get_array_width(const kf_array *array);

/* The dataset's type, which the arena closes; negative on failure. */
hid_t kf_create_array_type(kf_arena *arena, const kf_array *array);

/* The shape of `count` elements. Returns how many dimensions it has. */
int kf_get_array_shape(const kf_array *array, uint64_t count, hsize_t shape[2]);

/* Percent-encodes a field name so that it is valid in HDF5 and JSON and collides with no other, and
 * decodes it. Both return nullptr on failure. */
char *kf_escape_name(kf_arena *arena, const char *name);
char *kf_unescape_name(kf_arena *arena, const char *name);

#endif
