/* The man page, whose reference sections are generated from the step specs. */
#ifndef KF_CLI_MAN_PAGE_H
#define KF_CLI_MAN_PAGE_H

#include <stdio.h>

void kf_print_man_page(FILE *file);

#endif
