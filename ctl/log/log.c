/* sbxctl log: chooses a log and the records in it, and prints or verifies them. */
#include "lib/base/log.h"
#include "ctl/command.h"
#include "ctl/log/story.h"
#include "ctl/log/verify.h"
#include "ctl/since.h"
#include "lib/base/io.h"
#include "lib/daemon/audit/home.h"
#include "lib/daemon/places.h"

#include <bsd/stdlib.h>
#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define EVENTS                                                                             \
    "login,command,running,step,exec,change,file,refused,outside,connection,http,traffic," \
    "closed,secret,request,answer,unauthorized,admin,reload,dropped"

enum {
    FOLLOW_MICROSECONDS = 100 * 1000,
    SPARE_HEADINGS =
        100, /* a step's details lie before its `command`, perhaps behind other steps */
};

struct query {
    struct log_filter filter;
    time_t since;
    long limit; /* or -1 */
    bool json;
    bool follow;
    bool own;
    bool verify;
    struct audit_head witness;

    const char *folder; /* as for audit_file_path */
    bool folds;
    long tally; /* records that count toward the limit, seen or still to be skipped */
    struct story story;
};

static bool take_since(struct query *query, struct arena *arena, const char *text)
{
    char written[64];
    struct tm parts;
    struct timespec since;

    if (!since_parse(&since, arena, text))
        return false;
    query->since = since.tv_sec;
    query->filter.since =
        arena_strndup(arena, written,
                      strftime(written, sizeof(written), "%FT%T", gmtime_r(&query->since, &parts)));
    return true;
}

static bool take_events(struct query *query, struct arena *arena, const char *list)
{
    for (char *rest = arena_strdup(arena, list); rest;) {
        const char *kind = strsep(&rest, ",");
        if (!strstr("," EVENTS ",", arena_printf(arena, ",%s,", kind))) {
            log_line("there is no event \"%s\"; --event takes any of " EVENTS, kind);
            return false;
        }
    }
    query->filter.events =
        query->filter.events ? arena_printf(arena, "%s,%s", query->filter.events, list) : list;
    return true;
}

static bool take_witness(struct audit_head *witness, const char *text)
{
    char *end;

    witness->seq = strtol(text, &end, 10);
    return witness->seq > 0 && *end == ':' &&
           snprintf(witness->hash, sizeof(witness->hash), "%s", end + 1) ==
               sizeof(witness->hash) - 1;
}

static bool take_value(struct query *query, struct arena *arena, const char *option,
                       const char *value)
{
    const char *fault = NULL;

    if (!strcmp(option, "--since"))
        return take_since(query, arena, value);
    if (!strcmp(option, "--event"))
        return take_events(query, arena, value);
    if (!strcmp(option, "--user"))
        query->filter.account = value;
    else if (!strcmp(option, "--step"))
        query->filter.step = value;
    else if (!strcmp(option, "-n"))
        query->limit = (long)strtonum(value, 0, INT_MAX, &fault);
    else
        return false;
    return *value && !fault;
}

static bool parse(struct query *query, struct arena *arena, char **words)
{
    const struct log_filter *filter = &query->filter;

    for (; *words; words++) {
        const char *sign = strchr(*words, '=');
        if (!strcmp(*words, "--json"))
            query->json = true;
        else if (!strcmp(*words, "--follow"))
            query->follow = true;
        else if (!strcmp(*words, "--own"))
            query->own = true;
        else if (!strcmp(*words, "--verify"))
            query->verify = true;
        else if (query->verify && take_witness(&query->witness, *words))
            continue;
        else if (sign ? !take_value(query, arena,
                                    arena_strndup(arena, *words, (size_t)(sign - *words)), sign + 1)
                      : !words[1] || !take_value(query, arena, words[0], words[1]))
            return false;
        else
            words += !sign;
    }
    query->folds = !query->json && !query->follow && !filter->events && !filter->step;
    return !query->verify ||
           (query->folds && !filter->account && !filter->since && query->limit < 0);
}

static bool has_log(struct arena *arena, const char *folder)
{
    return access(audit_file_path(arena, folder, 0), R_OK) == 0 ||
           access(audit_file_path(arena, folder, 1), R_OK) == 0;
}

/* The host's log for whoever can read that, or asks about another account. */
static bool choose_log(struct query *query, struct arena *arena)
{
    const char *own = audit_home_folder(arena, getenv("HOME"));
    const struct passwd *user = getpwuid(geteuid());
    bool of_other =
        query->filter.account && user && strcmp(user->pw_name, query->filter.account) != 0;

    if (query->own || (own && !of_other && !has_log(arena, NULL) && has_log(arena, own)))
        query->folder = own ?: AUDIT_HOME_FOLDER;
    return access(query->folder ?: AUDIT_FOLDER, F_OK) == 0;
}

static bool counts(const struct query *query, json_object *record)
{
    return !query->folds || story_is_heading(record);
}

static void tally_line(void *owner, const char *line, size_t length)
{
    struct query *query = owner;
    json_object *record = log_pick(&query->filter, line, length);

    query->tally += record && counts(query, record);
    json_object_put(record);
}

static void take_line(void *owner, const char *line, size_t length)
{
    struct query *query = owner;
    json_object *record = log_pick(&query->filter, line, length);

    if (!record)
        return;
    if (query->tally > 0)
        query->tally -= counts(query, record);
    else if (query->json)
        puts(line);
    else
        (query->folds ? story_add : story_print_record)(&query->story, record);
    json_object_put(record);
}

/* Passes over the files that cannot matter, and leaves in `tally` what to skip of the rest. */
static bool seek_start(struct query *query, log_files *files)
{
    long wanted = query->limit + (query->folds ? SPARE_HEADINGS : 0);

    for (size_t i = files->count; i--;) {
        struct log_file *file = &files->items[i];
        struct log_file copy = *file;
        bool is_newest = i == files->count - 1;
        if (!is_newest && (file->info.st_mtime + 1 < query->since ||
                           (query->limit >= 0 && query->tally >= wanted)))
            file->offset = file->info.st_size;
        else if (query->limit >= 0 && !log_scan(&copy, tally_line, query))
            return false;
    }
    query->tally -= query->limit >= 0 ? wanted : 0;
    return true;
}

static bool print_files(struct query *query, log_files *files)
{
    VEC_EACH (file, files)
        if (!log_scan(file, take_line, query))
            return false;
    return true;
}

/* `last` is the newest file so far. It is read to its end even if it has been removed. */
static bool print_news(struct query *query, struct log_file *last)
{
    struct arena arena = {0};
    log_files files = {0};
    bool good = log_open(&files, &arena, query->folder);
    size_t first = 0;

    for (size_t i = 0; i < files.count; i++)
        if (last->fd >= 0 && files.items[i].info.st_ino == last->info.st_ino)
            first = i + 1;
    if (good && last->fd >= 0 && fstat(last->fd, &last->info) == 0) {
        last->offset = last->info.st_size < last->offset ? 0 : last->offset;
        good = log_scan(last, take_line, query);
    }
    for (size_t i = first; good && i < files.count; i++) {
        io_close(&last->fd);
        *last = files.items[i];
        files.items[i].fd = -1;
        good = log_scan(last, take_line, query);
    }
    log_close(&files);
    arena_free(&arena);
    return good;
}

static bool print(struct query *query, log_files *files)
{
    struct log_file last = {.fd = -1};
    bool good = seek_start(query, files) && print_files(query, files);

    story_print(&query->story, query->limit);
    if (files->count)
        last = files->items[--files->count];
    log_close(files);
    while (good && query->follow && fflush(stdout) == 0) {
        usleep(FOLLOW_MICROSECONDS);
        good = print_news(query, &last);
    }
    io_close(&last.fd);
    arena_free(&query->story.arena);
    return good;
}

static int fail(const struct query *query)
{
    if (errno == ENOENT)
        log_line("there is no audit log: sbxsh has run no command for you%s",
                 query->own ? "" : ", and sbxpolicyd has not run here");
    else if (errno == EACCES && !query->folder)
        log_line("cannot read " AUDIT_LOG ": %m; run this as root");
    else
        log_line("cannot read the log in %s: %m", query->folder ?: AUDIT_FOLDER);
    return EXIT_FAILURE;
}

static int run(struct arena *arena, char **words)
{
    struct query query = {.limit = -1};
    log_files files = {0};

    if (!parse(&query, arena, words))
        return EXIT_USAGE;
    if (!choose_log(&query, arena))
        return fail(&query);
    struct audit_head head = log_read_head(arena, query.folder);
    if (!log_open(&files, arena, query.folder) || (!query.verify && !print(&query, &files)))
        return fail(&query);
    bool good = !query.verify || log_verify(&files, &head, &query.witness);
    log_close(&files);
    fflush(stdout);
    if (head.lost)
        log_line("the last %ld records could not be written: %s", (long)head.lost,
                 strerror((int)head.lost_cause));
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}

CTL_COMMAND(
    log,
    "[--user USER] [--since TIME] [--event KIND] [--step ID] [-n N] [--json] [--follow] [--own]\n"
    "--verify [SEQ:HASH] [--own]",
    "show or verify the audit log", run);
