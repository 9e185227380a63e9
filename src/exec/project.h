/* The projection operator, which selects and reorders columns without copying them. */
#ifndef KF_EXEC_PROJECT_H
#define KF_EXEC_PROJECT_H

#include "exec/stream.h"

/* Output field i is input field column_map[i], or i if `column_map` is nullptr, unless it is
 * KF_UNUSED in `schema`. nullptr on failure. */
kf_stream *kf_project_stream(kf_stream *input, const kf_schema *schema, const size_t *column_map);

#endif
