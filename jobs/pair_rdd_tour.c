/* usage: mpirun -n 4 pair_rdd_tour
 *
 * The PySpark lesson on pair RDDs, in C. Each part is headed by the Python that it stands for. */
#include <keyfold/keyfold.h>

#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct {
    const char *name;
    int64_t number;
} pair;

typedef struct {
    const char *key, *value;
} string_pair;

static void split_on_space(kf_call *call, const void *record, void *result)
{
    const char *line = *(const char *const *)record, *space = strchr(line, ' ');
    if (space)
        *(string_pair *)result = (string_pair){kf_substring(call, line, space - line), space + 1};
    else
        kf_raise(call, "no space in \"%s\"", line);
}

static void add_int64(kf_call *, void *sum, const void *next)
{
    *(int64_t *)sum += *(const int64_t *)next;
}

static void print_rdd(kf_rdd *rdd)
{
    kf_print(rdd, KF_PYTHON, stdout);
}

int main(void)
{
    kf_context *kf = kf_start(nullptr);

    /* sc.parallelize([('Sam', 23), ('Mary', 34), ('Peter', 25)]) */
    pair people[] = {{"Sam", 23}, {"Mary", 34}, {"Peter", 25}};
    print_rdd(kf_parallelize(kf, "string, int64", people, COUNT(people)));

    /* sc.parallelize(['Sam 23', 'Mary 34', 'Peter 25']).map(lambda s: tuple(s.split(' '))) */
    const char *lines[] = {"Sam 23", "Mary 34", "Peter 25"};
    kf_rdd *regular = kf_parallelize(kf, "string", lines, COUNT(lines));
    print_rdd(kf_map_with(regular, "string", "string, string", split_on_space, nullptr));

    /* totals = sc.parallelize(goals).reduceByKey(lambda x, y: x + y) */
    pair goals[] = {{"Messi", 23}, {"Ronaldo", 34}, {"Neymar", 22}, {"Messi", 24}};
    kf_rdd *scored = kf_parallelize(kf, "string, int64", goals, COUNT(goals));
    kf_rdd *totals = kf_reduce_by_key_with(scored, "int64", add_int64, nullptr);
    print_rdd(totals);

    /* totals.map(lambda x: (x[1], x[0])).sortByKey(ascending=False) */
    print_rdd(kf_sort_by_key(kf_swap(totals), KF_DESCENDING));

    /* for country, codes in sc.parallelize(airports).groupByKey().collect():
     *     print(country, list(codes)) */
    string_pair airports[] = {{"US", "JFK"}, {"UK", "LHR"}, {"FR", "CDG"}, {"US", "SFO"}};
    kf_rdd *grouped =
        kf_group_by_key(kf_parallelize(kf, "string, string", airports, COUNT(airports)));
    struct {
        const char *country;
        KF_LIST(const char *) codes;
    } *groups;
    size_t count;
    kf_collect(grouped, "string, list<string>", &groups, &count);
    for (size_t i = 0; i < count; i++) {
        printf("%s [", groups[i].country);
        for (size_t j = 0; j < groups[i].codes.count; j++)
            printf("%s'%s'", j ? ", " : "", groups[i].codes.items[j]);
        printf("]\n");
    }
    free(groups);

    /* sc.parallelize(ages).join(sc.parallelize(incomes)) */
    pair ages[] = {{"Messi", 34}, {"Ronaldo", 32}, {"Neymar", 24}};
    pair incomes[] = {{"Ronaldo", 80}, {"Neymar", 120}, {"Messi", 100}};
    print_rdd(kf_join(kf_parallelize(kf, "string, int64", ages, COUNT(ages)),
                      kf_parallelize(kf, "string, int64", incomes, COUNT(incomes)), KF_INNER));

    return kf_finish(kf); /* reports the first action that failed, if any did */
}
