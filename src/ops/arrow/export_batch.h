/* Copies schemas and batches to Arrow structs, which own their memory and are independent of the
 * context. Each returns false if an allocation fails; *result has then been released. */
#ifndef KF_OPS_ARROW_EXPORT_BATCH_H
#define KF_OPS_ARROW_EXPORT_BATCH_H

#include <keyfold/arrow.h>
#include <keyfold/types.h>

bool kf_export_arrow_schema(const kf_schema *schema, struct ArrowSchema *result);
bool kf_export_arrow_batch(const kf_batch *batch, struct ArrowArray *result);

#endif
