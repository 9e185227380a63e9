/* An MPI program that only starts and stops: the floor for start-up time and resident memory. */
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    return MPI_Finalize();
}
