/* Human-readable quantities: kf_format_seconds(90).text is "1 min 30 s". */
#ifndef KF_CLI_UNITS_H
#define KF_CLI_UNITS_H

typedef struct kf_formatted_value {
    char text[32];
} kf_formatted_value;

kf_formatted_value kf_format_seconds(double seconds);
kf_formatted_value kf_format_rows(double rows);   /* "12.5M" */
kf_formatted_value kf_format_bytes(double bytes); /* "1.50 GiB" */

#endif
