/* The command's connection to mpirun. The library leaves its caller's descriptors alone. */
#ifndef KF_CLI_LAUNCHER_SOCKET_H
#define KF_CLI_LAUNCHER_SOCKET_H

/* Local, after MPI_Init. Disables Nagle's algorithm on that connection, if there is one. */
void kf_set_launcher_nodelay(void);

#endif
