/* Drives a text source as the executor does, on test_comm. */
#ifndef KF_TESTS_UNIT_FORMATS_CSV_READ_FIXTURE_H
#define KF_TESTS_UNIT_FORMATS_CSV_READ_FIXTURE_H

#include "formats/csv/format.h"
#include "io/io.h"
#include "support/support.h"

typedef struct read_result {
    kf_status status;
    const char *fields;  /* "k:string,v:int64" */
    const char *text;    /* the records as Python prints them, or the error */
    const char *notices; /* on rank 0 */
    bool was_inferred;   /* any field's type, when the source was opened */
    bool restarted;
} read_result;

/* Collective. `paths` ends in nullptr. The result lives as long as test_execution. */
read_result read_files(const char *const *paths, const kf_file_format *format,
                       const kf_read_options *options);

/* Collective. The same for one file, in.csv, that contains `text`. */
read_result read_csv(const char *text, const kf_read_options *options);

/* Returns `prefix`, then `middle` repeated `times` times, then `suffix`. It lives as long as
 * test_execution. */
const char *repeat_text(const char *prefix, const char *middle, size_t times, const char *suffix);

#define assert_read(actual, expected)                                                              \
    ck_assert_msg((actual).status == KF_OK && strcmp((actual).text, expected) == 0,                \
                  "actual %.600s\nexpected %.600s", (actual).text, expected)

#define assert_rejected(actual, message)                                                           \
    ck_assert_msg((actual).status != KF_OK && strstr((actual).text, message),                      \
                  "actual %.600s\nexpected %s", (actual).text, message)

#endif
