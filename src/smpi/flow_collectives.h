/* The all-to-all and non-blocking collectives. SMPI's own have a flow for each pair of ranks, which
 * takes minutes for one call on a thousand ranks; these have one for each pair of nodes. */
#ifndef KF_SMPI_FLOW_COLLECTIVES_H
#define KF_SMPI_FLOW_COLLECTIVES_H

#include <smpi/smpi.h>

/* Collective. Must precede the other calls on `comm`. */
void kf_register_communicator(MPI_Comm comm);

#endif
