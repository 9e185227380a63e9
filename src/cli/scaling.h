/* The kinds of scaling study, which `report --scaling` selects. */
#ifndef KF_CLI_SCALING_H
#define KF_CLI_SCALING_H

typedef enum kf_scaling {
    KF_SCALING_STRONG,
    KF_SCALING_WEAK,
    KF_SCALING_BY_ROWS
} kf_scaling;

#endif
