#include "lib/policy/accounts.h"

#include "lib/fs/account.h"

#include <string.h>
#include <unistd.h>

static bool read_names(struct reader *reader, const struct node *node, const struct key *key,
                       string_list *names)
{
    if (!reader_expect(reader, node, key, NODE_LIST))
        return false;
    VEC_EACH (name, &node->children) {
        if (!reader_expect(reader, name, key, NODE_STRING))
            return false;
        VEC_PUSH(reader->arena, names, name->text);
    }
    return true;
}

static bool read_entry(struct reader *reader, const struct node *node, const struct key *key)
{
    const struct layer *outer = reader->layer;
    struct account_rule rule = {.origin = reader_origin(reader, node),
                                .layer = arena_alloc(reader->arena, sizeof(struct layer))};
    struct reader inner = {.layer = rule.layer,
                           .arena = reader->arena,
                           .document = reader->document,
                           .environment = reader->environment,
                           .err = reader->err};
    bool good = reader_expect(reader, node, key, NODE_GROUP);

    *rule.layer = (struct layer){.scope = outer->scope,
                                 .dialect = outer->dialect,
                                 .shared = outer->shared,
                                 .exact = outer->exact};
    VEC_EACH (member, &node->children) {
        if (!good || member->kind == NODE_NULL)
            continue;
        if (!strcmp(member->name, "users"))
            good = read_names(reader, member, key, &rule.users);
        else if (!strcmp(member->name, "groups"))
            good = read_names(reader, member, key, &rule.groups);
        else if (!strcmp(member->name, key->name))
            good = reader_fail(reader, member, key, "an entry cannot hold further accounts");
        else
            good = reader_member(&inner, member, "");
    }
    if (good && !node_member(node, "users") && !node_member(node, "groups"))
        return reader_fail(reader, node, key, "each entry needs users or groups");
    VEC_PUSH(reader->arena, &reader->layer->accounts, rule);
    return good && reader_finish(&inner);
}

bool accounts_read(struct reader *reader, const struct node *node, const struct key *key)
{
    if (reader->layer->scope != SCOPE_MANAGED) {
        /* A harness may have a key of this name for something else. */
        if (!reader->layer->shared)
            reader_remark(
                reader, (struct policy_remark){.origin = reader_origin(reader, node),
                                               .key = key->name,
                                               .text = "is ignored: only managed policy may set it",
                                               .urgent = true});
        return true;
    }
    if (!reader_expect(reader, node, key, NODE_LIST))
        return false;
    VEC_EACH (entry, &node->children)
        if (entry->kind != NODE_NULL && !read_entry(reader, entry, key))
            return false;
    return true;
}

static bool find_name(const char **name, struct arena *arena, const char *database, unsigned id,
                      struct error *err)
{
    struct account_entry entry;

    if (!account_find(&entry, arena, database, id))
        return error_set(err, "cannot ask /usr/bin/getent which entries of accounts apply: %m");
    *name = entry.line ? account_field(arena, entry.line, 0) : "";
    return true;
}

static bool find_own(struct policy_account *account, struct arena *arena, struct error *err)
{
    int count = getgroups(0, NULL);
    gid_t *ids = arena_alloc(arena, ((size_t)(count > 0 ? count : 0) + 1) * sizeof(*ids));
    const char *name;

    if (count < 0 || getgroups(count, ids) != count)
        return error_set(err, "cannot list this account's groups: %m");
    ids[count] = getegid();
    for (int i = 0; i <= count; i++) {
        if (!find_name(&name, arena, "group", ids[i], err))
            return false;
        VEC_PUSH(arena, &account->groups, name);
    }
    return find_name(&account->name, arena, "passwd", geteuid(), err);
}

static bool in_group(const struct account_rule *rule, const struct policy_account *account)
{
    VEC_EACH (group, &account->groups)
        if (string_list_has(&rule->groups, *group))
            return true;
    return false;
}

/* Another account's entry adds nothing, but `sbxctl check` should tell of its faults. */
static struct layer remarks_only(struct arena *arena, const struct layer *layer)
{
    struct layer quiet = {.scope = layer->scope};

    VEC_EACH (remark, &layer->remarks) {
        VEC_PUSH(arena, &quiet.remarks, *remark);
        quiet.remarks.items[quiet.remarks.count - 1].urgent = false;
    }
    return quiet;
}

bool accounts_apply(layer_list *layers, struct arena *arena, const struct policy_account *account,
                    struct error *err)
{
    struct policy_account who = *account;
    VEC(struct account_rule) rules = {0};

    VEC_EACH (layer, layers)
        VEC_EACH (rule, &layer->accounts)
            VEC_PUSH(arena, &rules, *rule);
    if (!rules.count)
        return true;
    if (!who.name && !find_own(&who, arena, err))
        return false;
    VEC_EACH (rule, &rules)
        if (!string_list_has(&rule->users, who.name))
            VEC_PUSH(arena, layers,
                     in_group(rule, &who) ? *rule->layer : remarks_only(arena, rule->layer));
    VEC_EACH (rule, &rules)
        if (string_list_has(&rule->users, who.name))
            VEC_PUSH(arena, layers, *rule->layer);
    return true;
}
