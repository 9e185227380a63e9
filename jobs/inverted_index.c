/* usage: inverted_index INPUT OUTPUT
 *
 * Writes `word,files`: each word of a directory or glob of text files, in order, with the list of
 * the files that contain it. A word is a run of letters and digits, in lower case where they are
 * ASCII; all that is not ASCII counts as a letter. OUTPUT must support lists: .h5 or .jsonl. */
#include <keyfold/keyfold.h>

#include <ctype.h>

typedef struct {
    const char *text, *file;
} occurrence;

static bool is_letter(unsigned char byte)
{
    return isalnum(byte) || byte >= 0x80;
}

static void emit_words(kf_call *call, const void *record)
{
    const occurrence *line = record;
    char *word = kf_temporary(call, strlen(line->text) + 1);
    for (const char *next = line->text; word && *next;) {
        size_t size = 0;
        while (is_letter(*next))
            word[size++] = (char)tolower((unsigned char)*next++);
        word[size] = '\0';
        if (size > 0)
            kf_emit(call, &(occurrence){word, line->file});
        else
            next++;
    }
}

int main(int argc, char **argv)
{
    kf_context *kf = kf_start(nullptr);
    if (argc != 3) {
        kf_share_status(kf, KF_EUSAGE, "usage: inverted_index INPUT OUTPUT");
        return kf_finish(kf);
    }
    kf_rdd *lines = kf_read(kf, argv[1], &(kf_read_options){.format = "text", .source_as = "file"});
    kf_rdd *words = kf_flat_map(lines, "line:string, file:string", "word:string, files:string",
                                emit_words, nullptr);

    /* A group preserves input order, so sorting first orders each word's files. */
    kf_rdd *index = kf_group_by_key(kf_sort_by(kf_distinct(words), "files"));
    kf_write(kf_sort_by_key(index, KF_ASCENDING), argv[2], nullptr);
    return kf_finish(kf);
}
