/* sbxctl watch: puts each request to the person at the terminal. */
#include "ctl/approve/pending.h"
#include "ctl/command.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

enum {
    LOOK_MS = 300,
    QUIET_MS = 3000, /* so that an answer to a request that has just gone lands on no other */
    ID_SIZE = 32,
    LINE_SIZE = 256,
};

struct watch {
    struct arena *arena;
    char shown[ID_SIZE]; /* the id that the prompt is for, or "" */
    long quiet_until;    /* no request is shown before this */
    string_list skipped;
};

static bool is_for_hosts(const struct listed_request *request)
{
    return !strcmp(request->kind, "connection") || !strcmp(request->kind, "hosts");
}

/* What was typed before a request was shown is no answer to it. */
static void prompt(const struct listed_request *request)
{
    tcflush(STDIN_FILENO, TCIFLUSH);
    printf("%s: allow %s? [y] once, %s[n] no, [Enter] skip: ", request->id,
           strcmp(request->kind, "unsandboxed") ? "it" : "it OUTSIDE the sandbox",
           is_for_hosts(request) ? "[s] session, [a] always, " : "");
}

static void skip(struct watch *watch, const struct listed_request *request)
{
    VEC_PUSH(watch->arena, &watch->skipped, arena_strdup(watch->arena, request->id));
}

/* The request that the prompt is for, or NULL. */
static const struct listed_request *show(struct watch *watch,
                                         const struct listed_requests *requests)
{
    VEC_EACH (request, &requests->all)
        if (!strcmp(request->id, watch->shown))
            return request;
    if (watch->shown[0]) {
        printf("\nrequest %s waits no longer\n", watch->shown);
        watch->shown[0] = '\0';
        watch->quiet_until = clock_now() + QUIET_MS;
    }
    VEC_EACH (request, &requests->all)
        if (!clock_until(watch->quiet_until) && !string_list_has(&watch->skipped, request->id)) {
            snprintf(watch->shown, sizeof(watch->shown), "%s", request->id);
            putchar('\n');
            pending_print(request);
            prompt(request);
            return request;
        }
    return NULL;
}

/* Returns whether the request is done with. */
static bool take_reply(struct watch *watch, const struct listed_request *request,
                       struct arena *arena, const char *word)
{
    static const char *const words[][3] = {[APPROVAL_NONE] = {"n", "no", "deny"},
                                           [APPROVAL_ONCE] = {"y", "yes", "once"},
                                           [APPROVAL_SESSION] = {"s", "session", "session"},
                                           [APPROVAL_ALWAYS] = {"a", "always", "always"}};
    struct error err;

    if (!*word) {
        skip(watch, request);
        return true;
    }
    for (enum approval_scope scope = 0; scope < COUNT_OF(words); scope++)
        for (size_t i = 0; i < COUNT_OF(words[scope]); i++) {
            if (strcasecmp(word, words[scope][i]) != 0)
                continue;
            if (pending_answer(request, arena, scope, 0, &err))
                return true;
            log_line("%s", err.text);
            return false;
        }
    return false;
}

/* Returns whether to go on. */
static bool converse(struct watch *watch, const struct listed_requests *requests,
                     struct arena *arena)
{
    const struct listed_request *request = show(watch, requests);
    char line[LINE_SIZE] = "";

    fflush(stdout);
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, LOOK_MS) != 1)
        return true;
    if (read(STDIN_FILENO, line, sizeof(line) - 1) <= 0)
        return false;
    line[strcspn(line, "\r\n")] = '\0';
    if (!request || take_reply(watch, request, arena, line))
        watch->shown[0] = '\0';
    else
        prompt(request);
    return true;
}

/* The same where nobody can be asked. */
static bool report(struct watch *watch, const struct listed_requests *requests)
{
    VEC_EACH (request, &requests->all)
        if (!string_list_has(&watch->skipped, request->id)) {
            pending_print(request);
            skip(watch, request);
        }
    return fflush(stdout) == 0 && poll(NULL, 0, LOOK_MS) == 0;
}

static int run(struct arena *arena, char **words)
{
    struct watch watch = {.arena = arena};
    bool told_withheld = false;
    struct error err;

    if (words[0])
        return EXIT_USAGE;
    if (!pending_check_caller(arena, &err)) {
        log_line("%s", err.text);
        return EXIT_FAILURE;
    }
    bool asks = isatty(STDIN_FILENO);
    puts(asks ? "Waiting for requests. Ctrl-D ends."
              : "Waiting for requests. With no terminal, answer by sbxctl approve or deny.");
    for (bool going = true; going;) {
        struct arena scratch = {0};
        struct listed_requests requests = pending_find(&scratch);
        if (requests.withheld && !told_withheld)
            log_line("some requests are not shown: %s", requests.withheld);
        told_withheld |= requests.withheld != NULL;
        going = asks ? converse(&watch, &requests, &scratch) : report(&watch, &requests);
        arena_free(&scratch);
    }
    return EXIT_SUCCESS;
}

CTL_COMMAND(watch, "", "show requests as they come, and ask for an answer to each", run);
