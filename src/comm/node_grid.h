/* The ranks as a grid with one row for each node: rank = node * ranks_per_node + column. */
#ifndef KF_COMM_NODE_GRID_H
#define KF_COMM_NODE_GRID_H

#include "comm/communicator.h"

/* Collective. Initializes comm->grid on the first call. Its node_count is 1, and it has no
 * communicators, unless there are several nodes with the same number (at least 2) of consecutive
 * ranks each. */
kf_status kf_detect_node_grid(kf_communicator *comm);

#endif
