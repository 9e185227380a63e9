/* Reads each input as both kinds of pickle that pandas writes, and checks the scalars' bounds. */
#include "formats/hdf5/generic/dataset/pickle.h"

#include <stdlib.h>
#include <string.h>

static void check_text_pickle(kf_arena *arena, const char *data, size_t size)
{
    char *pickle = strndup(data, size); /* on the heap, so that a read past its end is caught */
    kf_pickle_scalars atoms;
    if (pickle && kf_unpickle_text(arena, pickle, &atoms) == KF_OK)
        for (size_t i = 0; i < atoms.count; i++) {
            kf_string_view atom = atoms.items[i];
            if (atom.data ? atom.size > 2 * size || atom.data[atom.size] != '\0' : atom.size != 0)
                abort();
        }
    free(pickle);
}

static void check_array_pickle(kf_arena *arena, const char *data, size_t size)
{
    kf_pickle_scalars atoms;
    if (kf_unpickle_array(arena, data, size, &atoms) != KF_OK)
        return;
    for (size_t i = 0; i < atoms.count; i++) {
        kf_string_view atom = atoms.items[i];
        size_t offset = (uintptr_t)atom.data - (uintptr_t)data;
        if (atom.data ? offset > size || atom.size > size - offset : atom.size != 0)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static kf_env env;
    kf_env_init(&env, 128 << 10, ".");
    kf_arena arena = {.env = &env};
    check_text_pickle(&arena, (const char *)data, size);
    check_array_pickle(&arena, (const char *)data, size);
    kf_arena_free(&arena);
    if (env.memory.used != 0)
        abort();
    kf_env_destroy(&env);
    return 0;
}
