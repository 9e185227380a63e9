/* The input of the graph jobs. */
#ifndef EDGES_H
#define EDGES_H

#include <keyfold/keyfold.h>

/* `vertex, target`, from lines of two integers. Further columns and # comments are ignored. */
static inline kf_rdd *read_edges(kf_context *kf, const char *path)
{
    kf_read_options options = {.format = "csv",
                               .delimiter = "whitespace",
                               .comment = "#",
                               .no_header = true,
                               .columns = "c1,c2",
                               .types = "c1=int64,c2=int64"};
    return kf_rename(kf_read(kf, path, &options), "c1=vertex, c2=target");
}

#endif
