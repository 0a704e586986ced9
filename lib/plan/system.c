#include "lib/base/path.h"
#include "lib/daemon/places.h"
#include "lib/plan/parts.h"
#include "lib/plan/snapshot.h"
#include "lib/session/address.h"

#include <unistd.h>

static const struct {
    const char *path;
    enum step_kind kind;
    const char *text;
} own_paths[] = {
    {"/proc", STEP_PROC, NULL},
    {"/dev", STEP_FOLDER, NULL},
    {"/dev/null", STEP_DEVICE, NULL},
    {"/dev/zero", STEP_DEVICE, NULL},
    {"/dev/full", STEP_DEVICE, NULL},
    {"/dev/random", STEP_DEVICE, NULL},
    {"/dev/urandom", STEP_DEVICE, NULL},
    {"/dev/tty", STEP_DEVICE, NULL}, /* means the command's own terminal, never the caller's */
    {"/dev/pts", STEP_TERMINALS, NULL},
    {"/dev/ptmx", STEP_LINK, "pts/ptmx"},
    {"/dev/fd", STEP_LINK, "/proc/self/fd"},
    {"/dev/stdin", STEP_LINK, "/proc/self/fd/0"},
    {"/dev/stdout", STEP_LINK, "/proc/self/fd/1"},
    {"/dev/stderr", STEP_LINK, "/proc/self/fd/2"},
    {"/dev/shm", STEP_SCRATCH, NULL},
};

static void add_copy(struct builder *builder, const char *path, const char *text)
{
    struct resolved found;

    if (builder_try_resolve(builder, &found, path) && found.state == RESOLVED_PRESENT &&
        S_ISREG(found.info.st_mode) && builder_access(builder, found.path, R_OK))
        builder_add(builder, (struct rule){.kind = RULE_COPY, .path = found.path, .text = text});
}

/* In a user namespace root's files seem to be nobody's, and ssh refuses to include such a file. */
static void copy_ssh_settings(struct builder *builder)
{
    const char *folder = "/etc/ssh/ssh_config.d";
    const struct listing *listing = builder_entries(builder, folder);

    VEC_EACH (entry, &listing->entries)
        add_copy(builder, path_join(builder->arena, folder, entry->name), "");
}

/* A directory service such as sssd answers on a socket that is out of reach inside. */
static void supply_account(struct builder *builder)
{
    if (!builder->account.line || builder->account.in_file)
        return;
    add_copy(builder, "/etc/passwd", arena_printf(builder->arena, "%s\n", builder->account.line));
    if (builder->group.line && !builder->group.in_file)
        add_copy(builder, "/etc/group", arena_printf(builder->arena, "%s\n", builder->group.line));
}

void system_add(struct builder *builder)
{
    const char *temporary = builder_folder(builder, "/tmp");

    for (size_t i = 0; i < COUNT_OF(own_paths); i++)
        builder_add_own(builder, own_paths[i].path, own_paths[i].kind, own_paths[i].text);
    builder->plan->host_proc = builder->policy->weaker_nested.on;
    builder_add_own(builder, PLAN_MARKER, STEP_FILE, builder->policy->shell.text);
    builder_add_own(builder, SNAPSHOT_PATH, STEP_FILE, NULL);
    if (builder_access(builder, RUN_FOLDER, F_OK))
        builder_restrict(builder, (struct rule){.kind = RULE_HIDE_FORCED,
                                                .path = RUN_FOLDER,
                                                .reason = "it is sbxpolicyd's, and always hidden"});
    if (temporary && !builder->policy->filesystem_disabled.on)
        builder_add_own(builder, builder->plan->spool = temporary, STEP_SCRATCH, NULL);
    if (temporary)
        builder_add(
            builder,
            (struct rule){.kind = RULE_HIDE_FORCED,
                          .path = runtime_dir_path(builder->arena, temporary, builder->caller->uid),
                          .reason = "it holds the sessions, and is always hidden"});
    copy_ssh_settings(builder);
    supply_account(builder);
}

void system_fill_snapshot(struct builder *builder)
{
    struct plan *plan = builder->plan;
    struct step *steps = plan->steps.items;

    steps[plan_step_at(plan, SNAPSHOT_PATH) - steps].text =
        snapshot_encode(builder->arena, builder->policy, plan);
}
