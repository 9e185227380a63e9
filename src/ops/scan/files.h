/* Stream helpers shared by the read, write and checkpoint nodes. */
#ifndef KF_OPS_SCAN_FILES_H
#define KF_OPS_SCAN_FILES_H

#include "io/io.h"
#include "plan/node.h"

/* The stream of the needed fields of node->source, which `path` names. */
kf_status kf_source_stream(kf_rdd *node, kf_execution *execution, const char *path,
                           kf_stream **stream);

/* `function`, unless nullptr, is called on all ranks once the output is committed. */
typedef struct kf_commit_callback {
    kf_status (*function)(kf_rdd *node, kf_execution *execution);
    kf_rdd *node;
} kf_commit_callback;

/* Collective. Submits the stage that writes `stream`, and commits the output. */
kf_status kf_write_stream(kf_stream *stream, const kf_output_spec *output_spec,
                          kf_commit_callback on_commit);

#endif
