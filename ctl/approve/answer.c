/* sbxctl pending, approve and deny. */
#include "ctl/approve/pending.h"
#include "ctl/command.h"
#include "lib/approval/request.h"
#include "lib/base/log.h"
#include "lib/policy/schema/amount.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int fail(const struct error *err)
{
    log_line("%s", err->text);
    return EXIT_FAILURE;
}

static int list(struct arena *arena, char **words)
{
    bool json = words[0] && !strcmp(words[0], "--json");
    struct error err;

    if (words[json])
        return EXIT_USAGE;
    if (!pending_check_caller(arena, &err))
        return fail(&err);
    struct listed_requests requests = pending_find(arena);
    VEC_EACH (request, &requests.all)
        if (json)
            puts(request->json);
        else
            pending_print(request);
    if (requests.withheld)
        log_line("some requests are not shown: %s", requests.withheld);
    return EXIT_SUCCESS;
}

static int answer(struct arena *arena, const char *id, enum approval_scope scope, long seconds)
{
    struct error err;

    if (!pending_check_caller(arena, &err))
        return fail(&err);
    struct listed_requests requests = pending_find(arena);
    VEC_EACH (request, &requests.all)
        if (!strcmp(request->id, id))
            return pending_answer(request, arena, scope, seconds, &err) ? EXIT_SUCCESS : fail(&err);
    if (requests.withheld)
        log_line("no request %s waits for you: %s", id, requests.withheld);
    else
        log_line("no request %s waits; it may have run out of time, see sbxctl pending", id);
    return EXIT_FAILURE;
}

static enum approval_scope scope_of(const char *flag)
{
    for (enum approval_scope scope = APPROVAL_ONCE; scope <= APPROVAL_ALWAYS; scope++)
        if (!strncmp(flag, "--", 2) && !strcmp(flag + 2, approval_scope_name(scope)))
            return scope;
    return APPROVAL_NONE;
}

/* As policy writes a time. Returns 0 if it is none, and says why. */
static long read_seconds(struct arena *arena, const char *text)
{
    const struct key rule = {.form = FORM_SECONDS, .least = 1, .most = APPROVAL_SECONDS_LIMIT};
    long seconds;
    const char *fault =
        amount_read(&seconds, arena, &rule, &(struct node){.kind = NODE_STRING, .text = text});

    if (fault)
        log_line("--for %s", fault);
    return fault ? 0 : seconds;
}

static int approve(struct arena *arena, char **words)
{
    enum approval_scope scope = APPROVAL_NONE;
    const char *id = NULL;
    long seconds = 0;

    for (; *words; words++) {
        if (**words != '-' && !id) {
            id = *words;
            continue;
        }
        if (scope != APPROVAL_NONE)
            return EXIT_USAGE;
        if (!strcmp(*words, "--for") && words[1] && (seconds = read_seconds(arena, *++words)))
            scope = APPROVAL_TIMED;
        else if ((scope = scope_of(*words)) == APPROVAL_NONE)
            return EXIT_USAGE;
    }
    return id ? answer(arena, id, scope ?: APPROVAL_ONCE, seconds) : EXIT_USAGE;
}

static int deny(struct arena *arena, char **words)
{
    return words[0] && words[0][0] != '-' && !words[1] ? answer(arena, words[0], APPROVAL_NONE, 0)
                                                       : EXIT_USAGE;
}

CTL_COMMAND(pending, "[--json]", "list the requests that wait for an approval", list);
CTL_COMMAND(approve, "ID [--once|--session|--for TIME|--always]",
            "grant a request; once, unless told", approve);
CTL_COMMAND(deny, "ID", "refuse a request", deny);
