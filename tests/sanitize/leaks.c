/* Linked into every sanitized program, so that LeakSanitizer reports our leaks and not MPI's.
 *
 * Open MPI leaks as it starts and as it ends, from plug-ins that are unloaded by the time of exit
 * and so cannot be named in a suppression. Through MPI's profiling interface, what MPI_Init
 * allocates is ignored, and the check is made just before MPI_Finalize. */
#include <mpi.h>
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>

int MPI_Init(int *argc, char ***argv)
{
    __lsan_disable();
    int result = PMPI_Init(argc, argv);
    __lsan_enable();
    return result;
}

int MPI_Finalize(void)
{
    __lsan_do_leak_check();
    return PMPI_Finalize();
}

const char *__lsan_default_suppressions(void)
{
    return "leak:libpmix.so\nleak:libopen-pal.so\nleak:libopen-rte.so\nleak:/mca_\n";
}

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}

/* Some tests preload a library that makes system calls fail. */
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
