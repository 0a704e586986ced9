/* sbxctl status: whether this process is confined, and by what. */
#include "ctl/command.h"
#include "ctl/display.h"
#include "lib/approval/eligibility.h"
#include "lib/base/text.h"
#include "lib/daemon/call.h"
#include "lib/daemon/enrolment.h"
#include "lib/explain/ports.h"
#include "lib/plan/inside.h"
#include "lib/plan/snapshot.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LISTED_LIMIT = 6
};

static const char *const modes[] = {
    [ENROLMENT_NONE] = "standalone",
    [ENROLMENT_LOGIN] = "enrolled with sbxsh as its login shell",
    [ENROLMENT_KEEP_SHELL] = "enrolled with its own shell",
    [ENROLMENT_UNKNOWN] = "whose enrolment cannot be read; run sudo sbxctl doctor",
};

static void show(struct arena *arena, const char *label, const char *text)
{
    display_wrapped(stdout, (size_t)printf("%-15s ", label), text_escape(arena, text));
}

/* With no entry and no text for that, there is no line. */
static void show_list(struct arena *arena, const char *label, const policy_list *list,
                      const char *if_empty)
{
    const char *text = list->count ? list->items[0].text : if_empty;

    for (size_t i = 1; i < list->count && i < LISTED_LIMIT; i++)
        text = arena_printf(arena, "%s, %s", text, list->items[i].text);
    if (list->count > LISTED_LIMIT)
        text = arena_printf(arena, "%s and %zu more", text, list->count - LISTED_LIMIT);
    if (text)
        show(arena, label, text);
}

static void show_account(struct arena *arena, enum enrolment enrolment)
{
    const struct passwd *entry = getpwuid(geteuid());
    const char *name = entry ? entry->pw_name : arena_printf(arena, "uid %u", geteuid());

    show(arena, "account:", arena_printf(arena, "%s, %s", name, modes[enrolment]));
}

static void add_grants(policy_list *all, struct arena *arena, const policy_list *more)
{
    VEC_EACH (entry, more)
        if (!entry->origin.bound)
            VEC_PUSH(arena, all, *entry);
}

static void add_masks(policy_list *all, struct arena *arena, const policy_masks *masks)
{
    VEC_EACH (mask, masks)
        VEC_PUSH(arena, all, (struct policy_text){.text = mask->target});
}

static void show_policy(struct arena *arena, const struct policy *policy, const struct plan *plan)
{
    enum enrolment enrolment = policy->enrolled ? ENROLMENT_KEEP_SHELL : ENROLMENT_NONE;
    policy_list writable = {0};
    policy_list masked = {0};

    add_grants(&writable, arena, &policy->added_dirs);
    add_grants(&writable, arena, &policy->additional_dirs);
    add_grants(&writable, arena, &policy->allow_write);
    add_masks(&masked, arena, &policy->masked_variables);
    add_masks(&masked, arena, &policy->masked_files);

    show_account(arena, policy->login_account ? ENROLMENT_LOGIN : enrolment);
    show(arena, "workspace:", plan->workspace ?: "none");
    if (plan->private_home)
        show(arena,
             "home:", arena_printf(arena, "private; on the host it is %s", plan->private_home));
    if (policy->filesystem_disabled.on)
        show(arena, "files:", "not confined, as filesystem.disabled is set");
    show_list(arena, "also writable:", &writable, NULL);
    show_list(arena, "read-only:", &policy->deny_write, NULL);
    show_list(arena, "hidden:", &policy->deny_read, NULL);
    show_list(arena, "allowed hosts:", &policy->allowed_domains, "none");
    if (approval_logs_unlisted(policy))
        show(arena, "other hosts:", "let through and recorded, as network.unlisted is \"log\"");
    show_list(arena, "denied hosts:", &policy->denied_domains, NULL);
    show_list(arena, "masked:", &masked, NULL);
    port_list ports = ports_unpublished(arena, "/proc/self", plan);
    VEC_EACH (port, &ports)
        show(arena, "listening:", ports_publish_note(arena, *port));
    puts("sbxctl policy lists every rule, with its source.");
}

static int show_inside(struct arena *arena)
{
    struct policy policy;
    struct plan plan;
    struct error err;

    puts("This process is confined by sbxsh.");
    if (snapshot_read(&policy, &plan, arena, &err))
        show_policy(arena, &policy, &plan);
    else
        show(arena, "policy:", err.text);
    return EXIT_SUCCESS;
}

static const char *describe_daemon(struct arena *arena)
{
    struct daemon_state state;
    struct error err;

    if (!call_for_state(&state, DAEMON_STATUS, &err))
        return arena_strdup(arena, err.text);
    if (!state.fault[0])
        return "sbxpolicyd answers";
    return arena_printf(arena, "sbxpolicyd answers, but has %s policy: %s",
                        state.has_policy ? "an older" : "no", state.fault);
}

static int show_outside(struct arena *arena)
{
    enum enrolment enrolment = enrolment_of(geteuid());

    puts("This process is not confined.");
    show_account(arena, enrolment);
    const struct passwd *entry = getpwuid(geteuid());
    const char *home =
        entry ? arena_printf(arena, "%s/" PLAN_PRIVATE_HOME "/files", entry->pw_dir) : "";
    if (access(home, F_OK) == 0)
        show(arena, "private home:", home);
    show(arena, "daemon:", describe_daemon(arena));
    return EXIT_FAILURE;
}

static int status(struct arena *arena, char **arguments)
{
    if (arguments[0])
        return EXIT_USAGE;
    return inside_shell(arena) ? show_inside(arena) : show_outside(arena);
}

CTL_COMMAND(status, "", "say whether this process is confined; exit 1 if not", status);
