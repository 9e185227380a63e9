/* Extracts the scalars from a pickle.
 *
 * pandas stores its column names in pickled attributes, and by default its strings in a pickled
 * array. Both are flat enough that no objects need to be built: it suffices to step through the
 * opcodes and maintain the memo, which repeated strings refer to. */
#include "formats/hdf5/generic/dataset/pickle.h"

#include "base/buffer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

typedef struct unpickler {
    kf_env *env;
    kf_buffer scalars, memo;
    kf_string_view top;   /* of the pickle machine's stack */
    bool has_unsupported; /* an object other than a scalar was found */
} unpickler;

static const kf_string_view not_a_scalar = {nullptr, 1};

static kf_status push_scalar(unpickler *state, kf_string_view scalar)
{
    state->top = scalar;
    if (!scalar.data && scalar.size) {
        state->has_unsupported = true;
        return KF_OK;
    }
    return kf_buffer_append(state->env, &state->scalars, &scalar, sizeof scalar);
}

/* Python numbers its memo in order. */
static kf_status put_memo(unpickler *state)
{
    return kf_buffer_append(state->env, &state->memo, &state->top, sizeof state->top);
}

static kf_string_view get_memo(const unpickler *state, uint64_t index)
{
    bool is_in_range = index < state->memo.size / sizeof(kf_string_view);
    return is_in_range ? ((const kf_string_view *)state->memo.data)[index] : not_a_scalar;
}

static void free_buffers(void *object)
{
    unpickler *state = object;
    kf_buffer_free(state->env, &state->scalars);
    kf_buffer_free(state->env, &state->memo);
}

static kf_status create_unpickler(kf_arena *arena, unpickler **state)
{
    unpickler empty = {.env = arena->env, .top = not_a_scalar};
    *state = kf_arena_copy(arena, &empty, sizeof empty);
    return *state ? kf_arena_defer(arena, free_buffers, *state) : KF_ENOMEM;
}

static kf_pickle_scalars finish_unpickler(unpickler *state)
{
    kf_buffer_free(state->env, &state->memo);
    return (kf_pickle_scalars){
        (kf_string_view *)state->scalars.data,
        state->has_unsupported ? 0 : state->scalars.size / sizeof(kf_string_view)};
}

/* Protocol 0 writes text as Latin-1, with \uXXXX and \UXXXXXXXX for the rest. */
static kf_status push_escaped(kf_arena *arena, unpickler *state, const char *text, size_t size)
{
    utf8proc_uint8_t *bytes = kf_arena_zeroed(arena, 2 * size + 1, 1);
    if (!bytes)
        return KF_ENOMEM;
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        long code = (unsigned char)text[i];
        size_t digits = code != '\\' ? 0 : text[i + 1] == 'u' ? 4 : text[i + 1] == 'U' ? 8 : 0;
        if (digits > 0 && i + 2 + digits <= size) {
            char hex[9] = "";
            memcpy(hex, text + i + 2, digits);
            code = strtol(hex, nullptr, 16);
            i += 1 + digits;
        }
        length += (size_t)utf8proc_encode_char((utf8proc_int32_t)code, bytes + length);
    }
    return push_scalar(state, (kf_string_view){(const char *)bytes, length});
}

static kf_status execute_text_opcode(kf_arena *arena, unpickler *state, const char **cursor)
{
    char opcode = *(*cursor)++;
    if (opcode == 'N')
        return push_scalar(state, (kf_string_view){});
    if (!strchr("VSILFpgc", opcode)) {
        state->top = not_a_scalar;
        state->has_unsupported |= !strchr("(ladstRb.", opcode);
        return KF_OK;
    }
    const char *line = *cursor;
    size_t size = strcspn(line, "\n");
    *cursor += size + (line[size] != '\0');
    if (opcode == 'c') { /* a module's name, then a class's */
        *cursor += strcspn(*cursor, "\n");
        *cursor += **cursor != '\0';
        state->top = not_a_scalar;
        return KF_OK;
    }
    if (opcode == 'p') {
        /* Python 2 began at 1. */
        if (state->memo.size == 0 && line[0] == '1')
            KF_TRY(put_memo(state));
        return put_memo(state);
    }
    if (opcode == 'g') {
        kf_string_view scalar = state->top = get_memo(state, strtoull(line, nullptr, 10));
        return scalar.data ? push_scalar(state, scalar) : KF_OK;
    }
    size_t quote = opcode == 'S' && size >= 2, suffix = opcode == 'L' && size >= 1;
    return push_escaped(arena, state, line + quote, size - 2 * quote - suffix);
}

kf_status kf_unpickle_text(kf_arena *arena, const char *pickle, kf_pickle_scalars *scalars)
{
    unpickler *state;
    KF_TRY(create_unpickler(arena, &state));
    while (*pickle && !state->has_unsupported)
        KF_TRY(execute_text_opcode(arena, state, &pickle));
    *scalars = finish_unpickler(state);
    return KF_OK;
}

typedef enum opcode_class {
    INVALID,
    OBJECT,
    FRAMING, /* leaves the items as they are */
    NEW_LIST,
    TEXT,
    NONE,
    FLOAT,
    PUT,
    GET,
    MODULE,
    BLOB
} opcode_class;

/* For each binary opcode, the size of its argument; for TEXT and BLOB, that of their length. */
static const struct {
    uint8_t opcode_class, argument;
} opcodes[256] = {
    [0x80] = {FRAMING, 1}, [0x95] = {FRAMING, 8}, ['('] = {FRAMING, 0}, ['a'] = {FRAMING, 0},
    ['e'] = {FRAMING, 0},  ['t'] = {FRAMING, 0},  ['b'] = {FRAMING, 0}, ['.'] = {FRAMING, 0},
    [']'] = {NEW_LIST, 0}, [0x8C] = {TEXT, 1},    ['X'] = {TEXT, 4},    [0x8D] = {TEXT, 8},
    ['U'] = {TEXT, 1},     ['T'] = {TEXT, 4},     ['N'] = {NONE, 0},    ['G'] = {FLOAT, 8},
    [0x94] = {PUT, 0},     ['q'] = {PUT, 1},      ['r'] = {PUT, 4},     ['h'] = {GET, 1},
    ['j'] = {GET, 4},      ['c'] = {MODULE, 0},   ['C'] = {BLOB, 1},    ['B'] = {BLOB, 4},
    ['K'] = {OBJECT, 1},   ['M'] = {OBJECT, 2},   ['J'] = {OBJECT, 4},  [0x85] = {OBJECT, 0},
    [0x86] = {OBJECT, 0},  [0x87] = {OBJECT, 0},  [0x88] = {OBJECT, 0}, [0x89] = {OBJECT, 0},
    [0x93] = {OBJECT, 0},  ['R'] = {OBJECT, 0},   [')'] = {OBJECT, 0},
};

static bool is_nan(uint64_t big_endian)
{
    double value;
    uint64_t bits = __builtin_bswap64(big_endian);
    memcpy(&value, &bits, sizeof value);
    return isnan(value);
}

static const char *skip_line(const char *cursor, const char *end)
{
    const char *line_end = memchr(cursor, '\n', (size_t)(end - cursor));
    return line_end ? line_end + 1 : end;
}

static kf_status execute_binary_opcode(unpickler *state, opcode_class operation, uint64_t argument,
                                       const char *bytes)
{
    switch (operation) {
    case FRAMING:
        return KF_OK;
    case PUT:
        return put_memo(state);
    case GET:
        return push_scalar(state, get_memo(state, argument));
    case TEXT:
        return push_scalar(state, (kf_string_view){bytes, argument});
    case NONE:
    case FLOAT:
        return push_scalar(state, operation == NONE || is_nan(argument) ? (kf_string_view){}
                                                                        : not_a_scalar);
    default:
        return push_scalar(state, not_a_scalar);
    }
}

/* The array's shape and type come first, and then its items as the only list. */
kf_status kf_unpickle_array(kf_arena *arena, const char *pickle, size_t size,
                            kf_pickle_scalars *scalars)
{
    unpickler *state;
    KF_TRY(create_unpickler(arena, &state));
    *scalars = (kf_pickle_scalars){};
    size_t lists = 0;
    for (const char *cursor = pickle, *end = size ? pickle + size : pickle; cursor < end;) {
        opcode_class operation = opcodes[(uint8_t)*cursor].opcode_class;
        size_t width = opcodes[(uint8_t)*cursor++].argument;
        uint64_t argument = 0;
        if (operation == INVALID || width > (size_t)(end - cursor))
            return KF_OK;
        memcpy(&argument, cursor, width);
        cursor += width;
        uint64_t length = operation == TEXT || operation == BLOB ? argument : 0;
        if (length > (size_t)(end - cursor))
            return KF_OK;
        KF_TRY(execute_binary_opcode(state, operation, argument, cursor));
        cursor = operation == MODULE ? skip_line(skip_line(cursor, end), end) : cursor + length;
        if (operation == NEW_LIST && lists++ == 0) {
            state->scalars.size = 0;
            state->has_unsupported = false;
        }
        KF_TRY(kf_check_record_size(state->env, state->scalars.size + state->memo.size,
                                    "a column of strings that pandas pickled"));
    }
    state->has_unsupported |= lists == 0;
    *scalars = finish_unpickler(state);
    return KF_OK;
}
