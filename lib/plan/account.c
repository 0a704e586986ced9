/* Finds the caller's account and homes. */
#include "lib/plan/parts.h"

enum {
    GETENT_LIFETIME_MS = 10 * 60 * 1000 /* as long as name services cache an entry */
};

static void add_home(struct builder *builder, const char *path)
{
    struct resolved found;

    if (!path || path[0] != '/' || !builder_resolve(builder, &found, path))
        return;
    builder_first_time(builder, &builder->homes,
                       found.state == RESOLVED_PRESENT ? found.path : path);
}

/* Returns false while getent has yet to answer, or if it could not be run. */
static bool find_entry(struct builder *builder, struct account_entry *entry, const char *database,
                       unsigned id)
{
    struct arena *arena = builder->arena;
    const char *argv[] = {"getent", database, arena_printf(arena, "%u", id), NULL};
    char *text =
        builder_read(builder, arena_printf(arena, "/etc/%s", database), ACCOUNT_FILE_LIMIT, NULL);

    entry->line = account_line(text, ACCOUNT_ID, argv[2]);
    entry->in_file = entry->line != NULL;
    if (entry->in_file)
        return true;
    const char *answer = builder_ask(builder, argv, "", GETENT_LIFETIME_MS);
    entry->line = answer ? account_line(arena_strdup(arena, answer), ACCOUNT_ID, argv[2]) : NULL;
    return answer != NULL;
}

void account_identify(struct builder *builder)
{
    if (!find_entry(builder, &builder->account, "passwd", builder->caller->uid)) {
        if (!builder->open_question)
            builder_fail(builder, "cannot ask /usr/bin/getent for this account's home: %m");
        return;
    }
    if (builder->account.line && !builder->account.in_file)
        find_entry(builder, &builder->group, "group", builder->caller->gid);
    /* The account's home keeps its protection where HOME points elsewhere. */
    add_home(builder, builder->policy->home);
    add_home(builder, builder_variable(builder, "HOME"));
    add_home(builder, account_field(builder->arena, builder->account.line, PASSWD_HOME));
}
