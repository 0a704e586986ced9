#include "ctl/log/verify.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/base/map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    FAULTS_SHOWN = 20
};

struct chain {
    const struct audit_head *known[2]; /* the head and the witness */
    const char *path;
    long line;
    int64_t first; /* seq; 0 before the first chained line */
    int64_t last;
    char hash[SHA256_DIGEST_STRING_LENGTH];
    long unchained; /* lines before the first */
    long late;      /* lines of their sessions, after it */
    struct map unchained_sessions;
    struct arena arena;
    long gaps;
    long faults;
};

struct audit_head log_read_head(struct arena *arena, const char *folder)
{
    AUTO_CLOSE int fd = open(audit_head_path(arena, folder), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct audit_head head;

    if (flock(fd, LOCK_SH) < 0 || read(fd, &head, sizeof(head)) != sizeof(head))
        return (struct audit_head){0};
    head.hash[sizeof(head.hash) - 1] = '\0';
    return head;
}

__attribute__((format(printf, 2, 3))) static void blame(struct chain *chain, const char *format,
                                                        ...)
{
    va_list arguments;

    if (++chain->faults > FAULTS_SHOWN)
        return;
    if (chain->path)
        printf("%s:%ld: ", chain->path, chain->line);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

static void check_link(struct chain *chain, const char *line, int64_t seq)
{
    char link[sizeof(chain->hash) + 64];
    bool starts_file = strstr(line, ",\"first\":true,\"seq\":") != NULL;

    snprintf(link, sizeof(link), ",\"seq\":%" PRId64 ",\"prev\":\"%s\"}", seq, chain->hash);
    if (!chain->first && ((starts_file && chain->line > 1) || (chain->unchained && seq > 1)))
        blame(chain, "lines before record %" PRId64 " were inserted, edited or removed", seq);
    else if (!chain->first && !starts_file && seq > 1)
        blame(chain, "records before %" PRId64 " were removed or moved", seq);
    else if (chain->first && seq != chain->last + 1)
        blame(chain, "record %" PRId64 " follows record %" PRId64 ": lines were removed or moved",
              seq, chain->last);
    else if (chain->first && !strstr(line, link))
        blame(chain, "record %" PRId64 " or the one before it was edited", seq);
}

/* A session of 0.1.0 outlives the upgrade, and its workers go on writing lines with no chain. */
static void check_unchained(struct chain *chain, const char *line)
{
    json_object *record = json_tokener_parse(line);
    const char *session = log_text(record, "session");

    if (!chain->first && *session)
        map_add(&chain->unchained_sessions, &chain->arena, session);
    if (!chain->first)
        chain->unchained++;
    else if (map_get(&chain->unchained_sessions, session))
        chain->late++;
    else
        blame(chain, "this line is no part of the chain: it was inserted or damaged");
    json_object_put(record);
}

static void check_line(void *owner, const char *line, size_t length)
{
    struct chain *chain = owner;
    int64_t seq = audit_line_seq(line, length);

    chain->line++;
    if (seq <= 0) {
        check_unchained(chain, line);
        return;
    }
    check_link(chain, line, seq);
    chain->first = chain->first ?: seq;
    chain->last = seq;
    chain->gaps += strstr(line, "\"event\":\"dropped\"") != NULL;
    SHA256Data((const uint8_t *)line, length, chain->hash);
    for (size_t i = 0; i < COUNT_OF(chain->known); i++)
        if (chain->known[i]->seq == seq && strcmp(chain->known[i]->hash, chain->hash) != 0)
            blame(chain,
                  "record %" PRId64 " does not have the hash %s: it, or one before it, was edited",
                  seq, chain->known[i]->hash);
}

static void summarize(const struct chain *chain)
{
    if (chain->first)
        printf("records %" PRId64 " to %" PRId64 " are intact; the head is %" PRId64 ":%s\n",
               chain->first, chain->last, chain->last, chain->hash);
    else
        puts("no record is chained yet");
    if (chain->first > 1)
        printf("the files with records before %" PRId64 " are gone\n", chain->first);
    if (chain->unchained)
        printf("%ld earlier lines have no chain, as 0.1.0 wrote none\n", chain->unchained);
    if (chain->late)
        printf("%ld later lines have none either, as their sessions of 0.1.0 went on\n",
               chain->late);
    if (chain->gaps)
        printf("gaps are marked in %ld places; see sbxctl log --event dropped\n", chain->gaps);
}

bool log_verify(log_files *files, const struct audit_head *head, const struct audit_head *witness)
{
    struct chain chain = {.known = {head, witness}};

    VEC_EACH (file, files) {
        chain.path = file->path;
        chain.line = 0;
        if (!log_scan(file, check_line, &chain))
            blame(&chain, "cannot read on: %m");
        /* The newest file's last line may be on its way. */
        else if (file->offset < file->info.st_size && file != &files->items[files->count - 1])
            blame(&chain, "an unfinished line follows this one: it was added or damaged");
    }
    chain.path = NULL;
    for (size_t i = 0; i < COUNT_OF(chain.known); i++)
        if (chain.known[i]->seq > chain.last)
            blame(&chain,
                  "the log ends at record %" PRId64 ", but had reached %" PRId64
                  ": lines were removed or moved",
                  chain.last, chain.known[i]->seq);
    if (witness->seq && witness->seq < chain.first)
        blame(&chain, "record %" PRId64 " is no longer in the log, so it vouches for nothing",
              witness->seq);
    if (chain.faults)
        log_line("the log is not intact: %ld fault%s", chain.faults, chain.faults > 1 ? "s" : "");
    else
        summarize(&chain);
    arena_free(&chain.arena);
    return !chain.faults;
}
