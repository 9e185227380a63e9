/* usage: kmer_count K INPUT OUTPUT
 *
 * Counts each run of K bases (1 to 32) in an uncompressed FASTA or four-line FASTQ file, and writes
 * `kmer,count` in order. Case is ignored, a run with a letter other than A, C, G or T is skipped,
 * and a k-mer is not merged with its reverse complement.
 *
 * The source gives each partition a range of the file's bytes, and emits the sequences that begin
 * there. A batch function packs their k-mers into integers, two bits a base. */
#include <keyfold/keyfold.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A long sequence is emitted in chunks that overlap by K - 1 bases. */
constexpr int CHUNK_BYTES = 16384;

typedef struct {
    const char *path;
    const char *start, *end; /* the file, mapped */
    size_t k;
} sequence_file;

static bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

static const char *find_next_line(const sequence_file *file, const char *cursor)
{
    const char *line_end = memchr(cursor, '\n', file->end - cursor);
    return line_end ? line_end + 1 : file->end;
}

static bool starts_with(const sequence_file *file, const char *cursor, char byte)
{
    return cursor < file->end && *cursor == byte;
}

/* Emits the chunks for the k-mers that begin in [from, to), of a sequence that ends by `limit`. */
static void emit_chunks(kf_call *call, const char *from, const char *to, const char *limit)
{
    const sequence_file *file = call->user;
    while (from < to) {
        const char *next = to - from > CHUNK_BYTES ? from + CHUNK_BYTES : to, *end = next;
        for (size_t bases = 0; bases + 1 < file->k && end < limit && *end != '>'; end++)
            bases += !is_line_end(*end);
        kf_emit(call, &(kf_bytes){from, end - from});
        from = next;
    }
}

static void read_fasta(kf_call *call, const char *cursor, const char *to)
{
    const sequence_file *file = call->user;
    const char *line = cursor;
    while (line > file->start && line[-1] != '\n')
        line--;
    if (*line == '>')
        cursor = find_next_line(file, line);
    while (cursor < to) {
        const char *header = memchr(cursor, '>', to - cursor);
        emit_chunks(call, cursor, header ? header : to, file->end);
        cursor = header ? find_next_line(file, header) : to;
    }
}

/* A line of qualities may start with @ too, but is not two lines above one that starts with +. */
static bool is_fastq_record(const sequence_file *file, const char *cursor)
{
    return *cursor == '@' &&
           starts_with(file, find_next_line(file, find_next_line(file, cursor)), '+');
}

static void read_fastq(kf_call *call, const char *cursor, const char *to)
{
    const sequence_file *file = call->user;
    if (cursor > file->start)
        for (cursor = find_next_line(file, cursor - 1);
             cursor < to && !is_fastq_record(file, cursor);)
            cursor = find_next_line(file, cursor);
    for (bool has_record = cursor < to; has_record && cursor < file->end;) {
        if (is_line_end(*cursor)) {
            cursor++;
            continue;
        }
        if (!is_fastq_record(file, cursor)) {
            kf_raise(call, "%s: no four-line FASTQ record at byte %td", file->path,
                     cursor - file->start);
            return;
        }
        if (cursor >= to) /* only validated, to detect corruption at a partition boundary */
            return;
        const char *bases = find_next_line(file, cursor), *plus = find_next_line(file, bases);
        emit_chunks(call, bases, plus, plus);
        cursor = find_next_line(file, find_next_line(file, plus));
    }
}

static void read_partition(kf_call *call)
{
    const sequence_file *file = call->user;
    size_t size = file->end - file->start;
    const char *from = file->start + size * call->partition / call->partitions;
    const char *to = file->start + size * (call->partition + 1) / call->partitions;
    if (from == to)
        return;
    if (*file->start == '>')
        read_fasta(call, from, to);
    else if (*file->start == '@')
        read_fastq(call, from, to);
    else
        kf_raise(call, "%s: neither FASTA (>) nor FASTQ (@); is it compressed?", file->path);
}

static void pack_kmers(kf_call *call, const kf_batch *batch)
{
    static const uint8_t codes[256] = {['A'] = 4, ['C'] = 5, ['G'] = 6, ['T'] = 7,
                                       ['a'] = 4, ['c'] = 5, ['g'] = 6, ['t'] = 7};
    size_t k = ((const sequence_file *)call->user)->k, count = 0;
    uint64_t kmers[KF_BATCH_ROWS], mask = UINT64_MAX >> (64 - 2 * k);
    const kf_string *chunks = batch->columns[0].values;
    for (size_t row = 0; row < batch->rows; row++) {
        const char *bases = kf_string_data(&chunks[row]);
        uint64_t kmer = 0;
        for (size_t i = 0, run = 0; i < kf_string_size(&chunks[row]); i++) {
            if (is_line_end(bases[i]))
                continue;
            uint8_t code = codes[(uint8_t)bases[i]];
            run = code ? run + 1 : 0;
            kmers[count] = kmer = (kmer << 2 | (code & 3)) & mask;
            if ((count += run >= k) == KF_BATCH_ROWS) {
                kf_emit_columns(call, &(kf_column){kmers, nullptr}, count);
                count = 0;
            }
        }
    }
    kf_emit_columns(call, &(kf_column){kmers, nullptr}, count);
}

static void decode_kmer(kf_call *call, const void *record, void *result)
{
    size_t k = ((const sequence_file *)call->user)->k;
    const uint64_t *packed = record;
    char letters[33] = {};
    for (size_t i = 0; i < k; i++)
        letters[i] = "ACGT"[packed[0] >> 2 * (k - 1 - i) & 3];
    struct {
        const char *kmer;
        uint64_t count;
    } *decoded = result;
    decoded->kmer = kf_substring(call, letters, k);
    decoded->count = packed[1];
}

static kf_status map_file(kf_context *kf, sequence_file *file)
{
    struct stat file_stat;
    int descriptor = open(file->path, O_RDONLY);
    const char *start =
        descriptor < 0 || fstat(descriptor, &file_stat) != 0 ? MAP_FAILED
        : S_ISREG(file_stat.st_mode) && file_stat.st_size == 0
            ? ""
            : mmap(nullptr, file_stat.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    char message[1024];
    snprintf(message, sizeof message, "cannot read %s: %s", file->path, strerror(errno));
    if (start != MAP_FAILED)
        *file = (sequence_file){file->path, start, start + file_stat.st_size, file->k};
    if (descriptor >= 0)
        close(descriptor);
    return kf_share_status(kf, start == MAP_FAILED ? KF_EIO : KF_OK, message);
}

int main(int argc, char **argv)
{
    kf_context *kf = kf_start(nullptr);
    char *rest = nullptr;
    sequence_file file = {.k = argc == 4 ? strtoul(argv[1], &rest, 10) : 0};
    if (file.k < 1 || file.k > 32 || *rest) {
        kf_share_status(kf, KF_EUSAGE, "usage: kmer_count K INPUT OUTPUT, with K from 1 to 32");
        return kf_finish(kf);
    }
    file.path = argv[2];
    if (map_file(kf, &file) != KF_OK)
        return kf_finish(kf);

    kf_rdd *chunks = kf_generate(kf, 0, file.end - file.start, "bytes", read_partition, &file);
    kf_rdd *kmers = kf_flat_map_batches(chunks, "bytes", "kmer:uint64", pack_kmers, &file);
    kf_rdd *counts = kf_sort_by_key(kf_reduce_by_key(kmers, "count"), KF_ASCENDING);
    kf_write(kf_map_with(counts, "uint64, uint64", "kmer:string, count:uint64", decode_kmer, &file),
             argv[3], nullptr);
    return kf_finish(kf);
}
