/* The list of file formats. All calls are local. */
#ifndef KF_FORMATS_REGISTRY_H
#define KF_FORMATS_REGISTRY_H

#include "io/format.h"

extern const kf_file_format *const kf_formats[];
extern const size_t kf_format_count;

constexpr int KF_MAX_FORMATS = 16;

/* The format that reads, or writes, a file with the path's extension; or nullptr. */
const kf_file_format *kf_find_input_format(const char *path);
const kf_file_format *kf_find_output_format(const char *path);

/* The readable format that `option_value` selects. Fails, listing the choices, if there is none. */
kf_status kf_parse_format_option(kf_env *env, const char *option_value,
                                 const kf_file_format **format);

typedef struct kf_format_list {
    char text[160];
} kf_format_list;

/* For messages: "csv, tsv, text or hdf5", and ".h5, .csv, .tsv, .jsonl or .txt". */
kf_format_list kf_list_format_options(void);
kf_format_list kf_list_output_extensions(void);

#endif
