/* MPI_Finalize sends the launcher several small TCP messages, and Nagle's algorithm delays the last
 * until the delayed acknowledgement. Under Open MPI 4.1, `mpirun -n 2 keyfold range 1 then count`
 * takes 135 ms with that delay and 91 ms without. PMIx neither exposes its socket nor has a
 * setting for it, so the socket is found by its peer's port. */
#include "cli/launcher_socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

constexpr int SEARCHED_DESCRIPTOR_COUNT = 64;

void kf_set_launcher_nodelay(void)
{
    const char *address = getenv("PMIX_SERVER_URI2");
    const char *colon = address ? strrchr(address, ':') : nullptr;
    if (!colon)
        return;
    unsigned long port = strtoul(colon + 1, nullptr, 10);
    for (int descriptor = 0; descriptor < SEARCHED_DESCRIPTOR_COUNT; descriptor++) {
        struct sockaddr_in peer = {};
        socklen_t size = sizeof peer;
        if (getpeername(descriptor, (struct sockaddr *)&peer, &size) == 0 &&
            peer.sin_family == AF_INET && ntohs(peer.sin_port) == port) {
            setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
            return;
        }
    }
}
