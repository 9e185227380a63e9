/* usage: wordcount INPUT OUTPUT
 *
 * Counts the words of a text file, directory or glob, and writes `word,count`, most frequent first.
 * A word is a run of non-whitespace characters. OUTPUT's extension chooses its format. */
#include <keyfold/keyfold.h>

#define SPACE " \t\n\v\f\r"

typedef struct {
    const char *word;
    int64_t count;
} word_count;

static void split_words(kf_call *call, const void *record)
{
    const char *next = *(const char *const *)record;
    while (*(next += strspn(next, SPACE))) {
        size_t size = strcspn(next, SPACE);
        kf_emit(call, &(word_count){kf_substring(call, next, size), 1});
        next += size;
    }
}

int main(int argc, char **argv)
{
    kf_context *kf = kf_start(nullptr);
    if (argc != 3) {
        kf_share_status(kf, KF_EUSAGE, "usage: wordcount INPUT OUTPUT");
        return kf_finish(kf);
    }
    kf_rdd *lines = kf_read(kf, argv[1], &(kf_read_options){.format = "text"});
    kf_rdd *words =
        kf_flat_map(lines, "line:string", "word:string, count:int64", split_words, nullptr);
    kf_rdd *counts = kf_reduce_by_key(words, "sum");
    kf_write(kf_sort_by(counts, "count:desc, word"), argv[2], nullptr);
    return kf_finish(kf);
}
