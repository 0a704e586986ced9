#include "shell/supervisor/briefing.h"

#include "lib/base/io.h"

#include <string.h>

void briefing_copy(struct policy_sources *to, struct arena *arena,
                   const struct policy_sources *from)
{
    if (!from->managed)
        return;
    policy_documents *documents = arena_alloc(arena, sizeof(*documents));
    struct policy_account account = from->account;

    VEC_EACH (document, from->managed) {
        struct policy_document copy = *document;
        copy.name = arena_strdup(arena, copy.name);
        copy.text = arena_strdup(arena, copy.text);
        VEC_PUSH(arena, documents, copy);
    }
    account.name = arena_strdup(arena, account.name);
    account.home = arena_strdup(arena, account.home);
    account.groups = string_list_copy(arena, &account.groups);
    to->managed = documents;
    to->account = account;
}

static void take(struct briefing *briefing, const struct policy_sources *sources,
                 const struct managed_link *link)
{
    arena_free(&briefing->arena);
    briefing_copy(&briefing->sources, &briefing->arena, sources);
    briefing->stored = string_list_copy(&briefing->arena, &link->stored);
    briefing->generation++;
}

void briefing_start(struct briefing *briefing, const struct policy_sources *sources,
                    const struct managed_link *link)
{
    *briefing = (struct briefing){.spare = -1};
    if (sources->managed)
        take(briefing, sources, link);
}

static bool is_same(const struct briefing *briefing, const struct policy_sources *sources,
                    const struct managed_link *link)
{
    const struct policy_account *was = &briefing->sources.account;
    const struct policy_account *now = &sources->account;

    return !strcmp(was->name, now->name) && !strcmp(was->home, now->home) &&
           was->login == now->login && string_list_equal(&was->groups, &now->groups) &&
           string_list_equal(&briefing->stored, &link->stored) &&
           policy_documents_equal(briefing->sources.managed, sources->managed);
}

static bool call_anew(struct briefing *briefing, struct error *err)
{
    struct policy_sources sources = {0};
    struct managed_link link;
    struct arena arena = {0};
    bool good = managed_connect(&link, &sources, &arena, err) &&
                (link.socket >= 0 || error_set(err, "this account is no longer enrolled"));

    if (good && !is_same(briefing, &sources, &link))
        take(briefing, &sources, &link);
    briefing->spare = link.socket;
    arena_free(&arena);
    return good;
}

bool briefing_check(struct briefing *briefing, struct managed_link *line, struct error *err)
{
    if (!briefing->generation)
        return true;
    if (briefing->spare >= 0 && !managed_is_current(briefing->spare, line != NULL))
        io_close(&briefing->spare);
    if (briefing->spare < 0 && !call_anew(briefing, err))
        return false;
    if (line)
        *line = (struct managed_link){.socket = io_take(&briefing->spare)};
    return true;
}

void briefing_keep(struct briefing *briefing, struct managed_link *line, unsigned generation)
{
    if (briefing->spare < 0 && generation == briefing->generation)
        briefing->spare = io_take(&line->socket);
    io_close(&line->socket);
}
