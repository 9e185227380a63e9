/* The process life cycle of a program that leaves MPI to keyfold: kf_start() and kf_finish(). */
#include "comm/collective.h"
#include "comm/launch.h"
#include "io/io.h"
#include "plan/context.h"

constexpr int EXIT_STOPPED = 75; /* EX_TEMPFAIL */

static void print_notice(const char *message, void *)
{
    (void)fprintf(stderr, "keyfold: %s\n", message);
}

kf_context *kf_start(const kf_options *options)
{
    kf_options effective_options = options ? *options : (kf_options){};
    if (!effective_options.stop)
        effective_options.stop = kf_catch_stop_signals();
    if (!effective_options.notice)
        effective_options.notice = print_notice;
    kf_start_mpi();
    return kf_open(MPI_COMM_WORLD, &effective_options);
}

int kf_finish(kf_context *context)
{
    if (!context->open_error.status && context->options.profile)
        kf_write_profile(context, context->options.profile);
    const kf_error_state *error =
        context->open_error.status ? &context->open_error : &context->first_error;
    if (error->status && context->comm.rank == 0)
        print_notice(error->message, nullptr);
    /* Once one rank has exited with an error, the launcher kills the others. */
    (void)fflush(nullptr);
    kf_sync_error(&context->comm);
    kf_status status = kf_close(context);
    kf_hdf5_disable_error_printing();
    kf_finalize_mpi();
    return status == KF_ESTOPPED ? EXIT_STOPPED : status == KF_EUSAGE ? 2 : status != KF_OK;
}
