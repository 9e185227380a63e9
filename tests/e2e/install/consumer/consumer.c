/* A program outside the tree, which is valid as C and as C++. */
#include <keyfold/keyfold.h>

int main(void)
{
    kf_context *kf = kf_start(NULL);
    kf_rdd *pairs = kf_key_by(kf_map(kf_range(kf, 10), "odd = id % 2"), "odd");
    kf_write(kf_sort_by_key(kf_reduce_by_key(pairs, "sum"), KF_ASCENDING), "sums.h5", NULL);
    kf_print(kf_read(kf, "sums.h5", NULL), KF_PYTHON, stdout);
    return kf_finish(kf);
}
