/* sbxctl pending, approve and deny. */
#include "ctl/approve/pending.h"
#include "ctl/command.h"
#include "lib/approval/request.h"
#include "lib/base/log.h"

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

static int answer(struct arena *arena, const char *id, enum approval_scope scope)
{
    struct error err;

    if (!pending_check_caller(arena, &err))
        return fail(&err);
    struct listed_requests requests = pending_find(arena);
    VEC_EACH (request, &requests.all)
        if (!strcmp(request->id, id))
            return pending_answer(request, arena, scope, &err) ? EXIT_SUCCESS : fail(&err);
    if (requests.withheld)
        log_line("no request %s waits for you: %s", id, requests.withheld);
    else
        log_line("no request %s waits; it may have run out of time, see sbxctl pending", id);
    return EXIT_FAILURE;
}

static enum approval_scope scope_of(const char *flag)
{
    for (enum approval_scope scope = APPROVAL_ONCE; scope < APPROVAL_SCOPES; scope++)
        if (!strncmp(flag, "--", 2) && !strcmp(flag + 2, approval_scope_name(scope)))
            return scope;
    return APPROVAL_NONE;
}

static int approve(struct arena *arena, char **words)
{
    enum approval_scope scope = APPROVAL_NONE;
    const char *id = NULL;

    for (; *words; words++) {
        if (**words != '-' && !id)
            id = *words;
        else if (scope != APPROVAL_NONE || (scope = scope_of(*words)) == APPROVAL_NONE)
            return EXIT_USAGE;
    }
    return id ? answer(arena, id, scope == APPROVAL_NONE ? APPROVAL_ONCE : scope) : EXIT_USAGE;
}

static int deny(struct arena *arena, char **words)
{
    return words[0] && words[0][0] != '-' && !words[1] ? answer(arena, words[0], APPROVAL_NONE)
                                                       : EXIT_USAGE;
}

CTL_COMMAND(pending, "[--json]", "list the requests that wait for an approval", list);
CTL_COMMAND(approve, "ID [--once|--session|--always]", "grant a request; once, unless told",
            approve);
CTL_COMMAND(deny, "ID", "refuse a request", deny);
