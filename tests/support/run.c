/* A new environment, communicator and execution for each test of the internals. */
#include "support/support.h"

constexpr int DEFAULT_BUDGET = 256 << 20;

static kf_env env;
static kf_communicator comm;
static kf_execution execution;

kf_env *const test_env = &env;
kf_communicator *const test_comm = &comm;
kf_execution *const test_execution = &execution;

static void open_with_budget(size_t budget)
{
    kf_env_init(&env, budget, get_test_directory());
    env.option_syntax = KF_COMMAND_SYNTAX;
    kf_communicator_init(&comm, &env, MPI_COMM_WORLD);
    execution = (kf_execution){.env = &env, .comm = &comm, .arena = {.env = &env}};
}

void open_execution(void)
{
    open_with_budget(DEFAULT_BUDGET);
}

void close_execution(void)
{
    kf_arena_free(&execution.arena);
    kf_communicator_destroy(&comm);
    ck_assert_msg(env.memory.used == 0, "%zu bytes were never freed", env.memory.used);
    kf_env_destroy(&env);
}

void reopen_execution(size_t budget)
{
    close_execution();
    open_with_budget(budget);
}
