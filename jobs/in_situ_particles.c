/* usage: mpirun -n 4 in_situ_particles PARTICLES STEPS OUTPUT
 *
 * keyfold inside a simulation that owns MPI. Particles drift through a periodic unit box. After
 * each step their arrays go in, and each grid cell's mass and centre of mass come back as arrays.
 * The last step's `cell,mass,centre` is written to OUTPUT, such as cells.h5.
 *
 * With several ranks the last one is excluded, as an I/O server would, so keyfold runs on a
 * sub-communicator. */
#include <keyfold/keyfold.h>

#include <stdlib.h>

constexpr int CELLS_PER_SIDE = 8;

typedef struct {
    size_t count;
    double (*position)[3], (*velocity)[3], *mass;
} particles;

typedef struct {
    double mass, vector[3];
} weighted_vector;

static double get_fractional_part(double x)
{
    return x - (double)(int64_t)x;
}

/* Returns this rank's part of `total` particles. A particle depends only on its index. */
static particles make_particles(MPI_Comm comm, size_t total)
{
    static const double irrational[] = {0.8191725134, 0.6710436067, 0.5497004779};
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    size_t first = total * rank / size, count = total * (rank + 1) / size - first;
    particles local = {count, calloc(count + 1, sizeof *local.position),
                       calloc(count + 1, sizeof *local.velocity),
                       calloc(count + 1, sizeof *local.mass)};
    if (!local.position || !local.velocity || !local.mass) {
        fprintf(stderr, "in_situ_particles: out of memory\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
        exit(1);
    }
    for (size_t i = 0; i < count; i++) {
        local.mass[i] = (double)(1 + (first + i) % 5);
        for (int axis = 0; axis < 3; axis++) {
            local.position[i][axis] = get_fractional_part((double)(first + i) * irrational[axis]);
            local.velocity[i][axis] = (double)((first + i + axis) % 7) / 100;
        }
    }
    return local;
}

static void advance_particles(particles *local)
{
    for (size_t i = 0; i < local->count; i++)
        for (int axis = 0; axis < 3; axis++)
            local->position[i][axis] =
                get_fractional_part(local->position[i][axis] + local->velocity[i][axis]);
}

static void find_cell_and_moment(kf_call *, const void *record, void *result)
{
    const weighted_vector *particle = record;
    struct {
        int64_t cell;
        weighted_vector moment;
    } *output = result;
    output->moment.mass = particle->mass;
    for (int axis = 0; axis < 3; axis++) {
        output->cell =
            output->cell * CELLS_PER_SIDE + (int)(particle->vector[axis] * CELLS_PER_SIDE);
        output->moment.vector[axis] = particle->mass * particle->vector[axis];
    }
}

static void divide_by_mass(kf_call *, const void *record, void *result)
{
    weighted_vector *centre = memcpy(result, record, sizeof(weighted_vector));
    for (int axis = 0; axis < 3; axis++)
        centre->vector[axis] /= centre->mass;
}

static kf_rdd *find_centres(kf_context *kf, const particles *local)
{
    const void *arrays[] = {local->mass, local->position};
    kf_rdd *all = kf_from_arrays(kf, "mass:float64, position:float64[3]", arrays, local->count);
    kf_rdd *moments = kf_map_with(all, "float64, float64[3]", "cell:int64, float64, float64[3]",
                                  find_cell_and_moment, nullptr);
    return kf_map_values(kf_reduce_by_key(moments, "sum"), "float64, float64[3]",
                         "mass:float64, centre:float64[3]", divide_by_mass, nullptr);
}

/* The simulation's use of its local cells. */
static kf_status report_cells(MPI_Comm comm, kf_context *kf, kf_rdd *centres, size_t step)
{
    void *arrays[2];
    size_t cells;
    kf_status status = kf_to_arrays(centres, "mass:float64, centre:float64[3]", arrays, &cells);
    if (status != KF_OK)
        return status;
    const double *mass = arrays[0];
    double (*centre)[3] = arrays[1], highest = 0, heaviest = 0;
    for (size_t i = 0; i < cells; i++) {
        heaviest = mass[i] > heaviest ? mass[i] : heaviest;
        highest = centre[i][2] > highest ? centre[i][2] : highest;
    }
    MPI_Allreduce(MPI_IN_PLACE, &heaviest, 1, MPI_DOUBLE, MPI_MAX, comm);
    MPI_Allreduce(MPI_IN_PLACE, &highest, 1, MPI_DOUBLE, MPI_MAX, comm);
    if (kf_rank(kf) == 0)
        printf("step %zu: heaviest cell %.0f, highest centre %.6f\n", step, heaviest, highest);
    free(arrays[0]);
    free(arrays[1]);
    return KF_OK;
}

static bool run_simulation(MPI_Comm comm, size_t total, size_t steps, const char *output)
{
    particles local = make_particles(comm, total);
    kf_context *kf = kf_open(comm, nullptr);
    kf_status status = KF_OK;
    for (size_t step = 1; step <= steps && status == KF_OK; step++) {
        advance_particles(&local);
        kf_rdd *centres = kf_cache(find_centres(kf, &local));
        status = report_cells(comm, kf, centres, step);
        if (status == KF_OK && step == steps)
            status = kf_write(kf_sort_by_key(centres, KF_ASCENDING), output, nullptr);
        kf_release_others(kf, nullptr, 0);
    }
    if (status != KF_OK && kf_rank(kf) == 0)
        fprintf(stderr, "in_situ_particles: %s\n", kf_error(kf));
    kf_close(kf);
    free(local.position);
    free(local.velocity);
    free(local.mass);
    return status == KF_OK;
}

/* Returns 0 unless `text` is a non-negative integer. */
static size_t parse_count(const char *text)
{
    return text[strspn(text, "0123456789")] ? 0 : strtoull(text, nullptr, 10);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, size, status = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    bool is_compute_rank = size == 1 || rank < size - 1;
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, is_compute_rank, rank, &comm);

    if (argc != 4 || !parse_count(argv[1]) || !parse_count(argv[2])) {
        if (rank == 0)
            fprintf(stderr, "usage: in_situ_particles PARTICLES STEPS OUTPUT\n");
        status = 2;
    } else if (is_compute_rank &&
               !run_simulation(comm, parse_count(argv[1]), parse_count(argv[2]), argv[3])) {
        status = 1;
    }
    fflush(stdout);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return status;
}
