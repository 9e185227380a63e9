/* Separate from main(), so that a fuzzer, which has its own, can use the fixtures. */
#include "support/support.h"

int test_rank = 0, test_ranks = 1;
