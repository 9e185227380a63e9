/* Recognizes the file formats that keyfold does not read. */
#ifndef KF_FORMATS_UNSUPPORTED_H
#define KF_FORMATS_UNSUPPORTED_H

#include "io/file_probe.h"

/* Local. Fails, with a hint on converting it, if the file has such a format's signature, or its
 * extension unless `is_format_known`. */
kf_status kf_reject_unsupported_format(kf_env *env, const kf_file_probe *file,
                                       bool is_format_known);

#endif
