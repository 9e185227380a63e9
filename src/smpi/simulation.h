/* The simulated cluster and each rank's simulated clock.
 *
 * All ranks are SimGrid actors in one thread of one process, so they share all static variables. */
#ifndef KF_SMPI_SIMULATION_H
#define KF_SMPI_SIMULATION_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kf_simulation {
    int rank_count;
    int ranks_per_node;
    double bandwidth;  /* of a node's link, in bytes per second in each direction */
    double latency;    /* between two nodes, in seconds */
    int scale;         /* the full size of the data divided by the size that the ranks process */
    double cpu_factor; /* simulated seconds per CPU second of this machine, before `scale` */
} kf_simulation;

const kf_simulation *kf_get_simulation(void);

/* The index of the node on which the calling rank runs. */
int kf_get_simulated_node(void);

/* The calling rank's time. It advances with the thread's CPU time, and so is ahead of SimGrid's
 * clock until the rank next blocks. */
double kf_get_simulated_time(void);

/* Call after anything that may have run other ranks, so that their CPU time is not charged to this
 * one. Its time continues from `time`, or from SimGrid's clock if that is later. */
void kf_resume_simulated_time(double time);

/* Blocks until SimGrid's clock has reached the calling rank's time. */
void kf_synchronize_simulated_time(void);

#ifdef __cplusplus
}
#endif

#endif
