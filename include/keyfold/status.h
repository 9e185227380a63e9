/* Status codes, and declarations that every public header needs. */
#ifndef KEYFOLD_STATUS_H
#define KEYFOLD_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Declarations between these two macros are exported from the shared library, with C linkage. */
#ifdef __cplusplus
#define KF_BEGIN_API                                                                               \
    _Pragma("GCC visibility push(default)") extern "C"                                             \
    {
#define KF_END_API                                                                                 \
    }                                                                                              \
    _Pragma("GCC visibility pop")
#else
#define KF_BEGIN_API _Pragma("GCC visibility push(default)")
#define KF_END_API _Pragma("GCC visibility pop")
#endif

typedef enum kf_status {
    KF_OK,
    KF_EUSAGE,  /* an unknown field or function, bad syntax, ranks with different plans */
    KF_ETYPE,   /* a type mismatch */
    KF_EDATA,   /* a malformed row, an overflow, a corrupt file */
    KF_EIO,     /* a missing file, a full disk */
    KF_ENOMEM,  /* a failed allocation, or a record too large for the budget */
    KF_EUSER,   /* a user's function failed */
    KF_ESTOPPED /* a stop was requested; safe to run again */
} kf_status;

/* How messages spell an option, so that their reader can type it. */
typedef enum kf_option_syntax {
    KF_C_SYNTAX,       /* .quote = "none" */
    KF_COMMAND_SYNTAX, /* --quote none */
    KF_PYTHON_SYNTAX   /* quote="none" */
} kf_option_syntax;

typedef struct kf_context kf_context;
typedef struct kf_rdd kf_rdd;

#endif
