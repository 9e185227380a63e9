/* Printing names, paths and cells that came from outside the program. */
#ifndef KEYFOLD_ESCAPE_H
#define KEYFOLD_ESCAPE_H

#include <keyfold/status.h>

#include <stdio.h>

KF_BEGIN_API

/* Local. Writes `text` so that it cannot control a terminal: control characters, C1 too, and bytes
 * that are not UTF-8 become escapes such as \t and \x1b. With `keeps_newlines`, line feeds are
 * written unchanged. False if a write failed. Error messages and notices are already escaped. */
bool kf_print_escaped(const char *text, bool keeps_newlines, FILE *file);

KF_END_API

#endif
