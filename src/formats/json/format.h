#ifndef KF_FORMATS_JSON_FORMAT_H
#define KF_FORMATS_JSON_FORMAT_H

#include "io/format.h"

extern const kf_file_format kf_json_lines_format;

#endif
