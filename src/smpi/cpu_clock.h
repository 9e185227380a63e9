/* The CPU time that is charged to the ranks. Any cost that does not grow with the data would be
 * multiplied by the scale too, so the simulator's own are kept out of it. */
#ifndef KF_SMPI_CPU_CLOCK_H
#define KF_SMPI_CPU_CLOCK_H

/* Also faults in the free end of the heap, from which the next rank to run allocates. */
void kf_restart_cpu_clock();

/* The thread's CPU seconds since kf_restart_cpu_clock(). */
double kf_read_cpu_clock();

#endif
