/* The first byte selects the options and the rest is the file. The SIMD scanner, the scalar scanner
 * and the reference parser must agree on it, as must the number kernels and the per-cell rules. */
#include "unit/formats/csv/scanners.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static kf_env env;
    if (size == 0)
        return 0;
    kf_env_init(&env, 256 << 10, "/nonexistent");
    check_scanners_agree(&env, data[0], data + 1, size - 1);
    require(env.memory.used == 0);
    kf_env_destroy(&env);
    return 0;
}
