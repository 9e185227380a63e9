/* The checksum equals XXH3, whichever implementation computes it. */
#include "formats/hdf5/native/layout/checksum.h"
#include "support/support.h"

#include <xxhash.h>

START_TEST(checksum_matches_xxhash)
{
    static char bytes[5000];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(i * i >> 3);
    for (size_t size = 0; size + 7 < sizeof bytes; size += size / 50 + 1)
        ck_assert_uint_eq(kf_compute_checksum(bytes + size % 7, size),
                          XXH3_64bits(bytes + size % 7, size));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, checksum_matches_xxhash);
}
