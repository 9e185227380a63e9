/* A list of text files read as one table. */
#ifndef KF_FORMATS_CSV_INPUT_H
#define KF_FORMATS_CSV_INPUT_H

#include "formats/csv/parser/row_reader.h"
#include "formats/text/input_splits.h"
#include "io/cells/columns.h"
#include "io/column_selection.h"

typedef struct kf_text_input {
    kf_communicator *comm;
    kf_dialect dialect;     /* as specified by the options */
    kf_input_splits splits; /* its first_file is the first that has names */
    kf_column_selection selection;
    const char *bad_rows_path; /* where the next complete pass saves them, or nullptr */
} kf_text_input;

#endif
