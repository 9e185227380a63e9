/* Lets a message name an option without knowing whether the caller is the command, C or Python.
 *
 * A message, or any of its arguments, refers to an option as "\a--skip\a" or "\a--quote none\a".
 * The value is not quoted. The bell characters keep a user's text from being taken for a reference.
 */
#ifndef KF_BASE_OPTION_REFERENCE_H
#define KF_BASE_OPTION_REFERENCE_H

#include <keyfold/status.h>

/* Copies `message` into `buffer`, truncating at `capacity`, with each reference spelt in `syntax`:
 * --quote none, .quote = "none" or quote="none". */
void kf_spell_options(char *buffer, size_t capacity, const char *message, kf_option_syntax syntax);

#endif
