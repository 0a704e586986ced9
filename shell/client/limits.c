#include "shell/client/limits.h"

#include "lib/base/io.h"
#include "lib/base/log.h"
#include "lib/daemon/call.h"
#include "shell/exec/request.h"
#include "shell/supervisor/unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LOOK_EVERY_MS = 1000
};

static const struct {
    const char *counter; /* in the cgroup's file */
    const char *effect;
} kinds[LIMIT_KINDS] = {
    [LIMIT_MEMORY] = {"oom_kill ", "the kernel killed a process of this session"},
    [LIMIT_PROCESSES] = {"max ", "no process or thread can start until others end"},
    [LIMIT_CPU] = {NULL, "the command was slowed down"},
    [LIMIT_TIMEOUT] = {NULL,
                       "the command is ended; start longer work with setsid, in the background"},
};

static const char *describe(const struct limits *limits, enum limit kind)
{
    return limits->terms->limit_names[kind];
}

static bool lacks_cgroup(const struct limits *limits, enum limit kind)
{
    return limits->terms->limits[kind] && limits->no_cgroup[kind];
}

static void report_unenforced(const struct limits *limits)
{
    if (lacks_cgroup(limits, LIMIT_CPU))
        log_line("%s is not enforced: %s", describe(limits, LIMIT_CPU),
                 limits->no_cgroup[LIMIT_CPU]);
    if (lacks_cgroup(limits, LIMIT_PROCESSES) && getuid() == 0)
        log_line("%s is not enforced: the kernel exempts root; run sbxsh as another user",
                 describe(limits, LIMIT_PROCESSES));
}

void limits_start(struct limits *limits, struct arena *arena, const struct welcome *terms,
                  const struct managed_link *managed)
{
    *limits = (struct limits){.arena = arena, .terms = terms, .managed = managed};
    for (size_t i = 0; i < CGROUP_LIMITS; i++)
        limits->no_cgroup[i] = "only an enrolled account can have a cgroup";
    if (!terms->enlists)
        report_unenforced(limits);
}

static long read_counter(const char *path, const char *name)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char text[512] = "";
    const char *found = fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, name) : NULL;

    return found ? strtol(found + strlen(name), NULL, 10) : 0;
}

bool limits_enlist(struct limits *limits, int process, bool *memory_is_bound, struct error *err)
{
    struct message message;

    if (!limits->terms->enlists) {
        if (limits->terms->moves && request_maker_of(process))
            unit_enter(limits->managed, request_maker_of(process));
        return true;
    }
    message_start(&message, DAEMON_ENLIST);
    for (size_t i = 0; i < CGROUP_LIMITS; i++)
        message_put_bytes(&message, &limits->terms->limits[i], sizeof(long));
    message.fd = process;
    if (!call_ask(limits->managed->socket, &message, DAEMON_ENLISTED, err))
        return false;
    for (size_t i = 0; i < CGROUP_LIMITS; i++) {
        const char *fault = arena_strdup(limits->arena, message_get_text(&message));
        const char *path = arena_strdup(limits->arena, message_get_text(&message));
        limits->no_cgroup[i] = fault[0] ? fault : NULL;
        if (path[0] && kinds[i].counter) {
            limits->witnesses[i].path = path;
            limits->witnesses[i].count = read_counter(path, kinds[i].counter);
        }
    }
    if (!message_complete(&message))
        return call_garbled(err);
    report_unenforced(limits);
    *memory_is_bound = !limits->no_cgroup[LIMIT_MEMORY];
    return true;
}

void limits_tell(struct limits *limits, uint32_t limit)
{
    if (limit >= LIMIT_KINDS || limits->told[limit] || (limit == LIMIT_PROCESSES && getuid() == 0))
        return;
    limits->told[limit] = true;
    log_line("%s was reached: %s", describe(limits, limit), kinds[limit].effect);
}

int limits_timeout(const struct limits *limits)
{
    for (size_t i = 0; i < CGROUP_LIMITS; i++)
        if (limits->witnesses[i].path)
            return LOOK_EVERY_MS;
    return -1;
}

void limits_look(struct limits *limits)
{
    for (uint32_t i = 0; i < CGROUP_LIMITS; i++) {
        const char *path = limits->witnesses[i].path;
        long count = path ? read_counter(path, kinds[i].counter) : 0;
        if (count <= limits->witnesses[i].count)
            continue;
        limits->witnesses[i].count = count;
        limits->ran_out_of_memory |= i == LIMIT_MEMORY;
        /* Someone at a prompt hears of each process that is killed. */
        limits->told[LIMIT_MEMORY] = false;
        limits_tell(limits, i);
    }
}

void limits_hint(const struct limits *limits)
{
    if (lacks_cgroup(limits, LIMIT_MEMORY))
        log_line("%s fails any allocation past it, but holds for each process, not their sum: %s",
                 describe(limits, LIMIT_MEMORY), limits->no_cgroup[LIMIT_MEMORY]);
}
