#include "tests/unit/policy_random.h"

#include "lib/policy/schema/entry.h"

#include <stdlib.h>
#include <string.h>

#define LIST_OF(array)                            \
    {                                             \
        (array), COUNT_OF(array), COUNT_OF(array) \
    }

static const char *paths[] = {"a", "a/b", "a/b/c", "d", "d/e", ".ssh", "work/f", "work/f/g"};
static const char *hosts[] = {"a.test", "b.a.test", "c.test", "10.0.0.1", "localhost"};
static const char *patterns[] = {"a.test", "*.a.test",   "c.test:443", "10.0.0.1",
                                 "*",      "10.0.0.0/8", "localhost"};
const string_list random_paths = LIST_OF(paths);
const string_list random_hosts = LIST_OF(hosts);

/* Values, or a list's entries, that no form describes. "%s" is a path or a host, as `path` says. */
static const struct sample {
    const char *key;
    bool path;
    const char *choices[3];
} samples[] = {
    {"permissions.allow", true, {"'Edit(%s)'", "'WebFetch(domain:c.test)'", "'Read(%s)'"}},
    {"permissions.deny", true, {"'Edit(%s)'", "'Read(%s)'", "'WebFetch(domain:a.test)'"}},
    {CREDENTIALS "files", true, {"{'path':'%s','mode':'deny'}", "{'path':'%s','mode':'mask'}"}},
    {CREDENTIALS "envVars", false, {"{'name':'A','mode':'deny'}", "{'name':'A','mode':'mask'}"}},
    {CREDENTIALS "awsPairs", false, {"{'accessKeyIdVar':'A','secretAccessKeyVar':'B'}"}},
    {NETWORK "requests", false, {"{'host':'%s','allow':['GET /']}"}},
    {SANDBOX "presets", false, {"'node'", "'ansible'"}},
    {SANDBOX "workspaces", false, {"'~/work'"}},
    {SANDBOX "shell", false, {"'/bin/sh'"}},
    {"env", false, {"{'HTTPS_PROXY':'http://c.test:2'}"}},
};

/* The tests set these, or they come in pairs. */
static const char *const left_out[] = {SANDBOX "enabled", SANDBOX "userSettings",
                                       NETWORK "tlsTerminate.caCertPath",
                                       NETWORK "tlsTerminate.caKeyPath"};

struct maker {
    struct arena *arena;
    unsigned seed;
    unsigned order;
};

static size_t pick(unsigned *seed, size_t count)
{
    return (size_t)rand_r(seed) / 7 % count;
}

static const char *joined(struct maker *maker, string_list items)
{
    const char *all = "";

    while (items.count) {
        size_t index = pick(&maker->order, items.count);
        all = arena_printf(maker->arena, "%s%s,", all, items.items[index]);
        items.items[index] = items.items[--items.count];
    }
    return all;
}

static const char *make_path(struct maker *maker)
{
    size_t index = pick(&maker->seed, COUNT_OF(paths) + 2);

    if (index >= COUNT_OF(paths))
        return index == COUNT_OF(paths) ? "~/" : "~/*/b";
    return arena_printf(maker->arena, "~/%s", paths[index]);
}

static const char *from_sample(struct maker *maker, const struct sample *sample)
{
    const char *text = sample->choices[pick(&maker->seed, COUNT_OF(sample->choices))];

    text = text ? text : sample->choices[0];
    const char *mark = strstr(text, "%s");
    if (!mark)
        return text;
    return arena_printf(maker->arena, "%.*s%s%s", (int)(mark - text), text,
                        sample->path ? make_path(maker) : hosts[0], mark + 2);
}

static const char *make_text(struct maker *maker, const struct key *key)
{
    static const char *const plain[] = {"8080", "A", "/a"};
    struct error err;

    switch (key->form) {
    case FORM_PATH:
        return make_path(maker);
    case FORM_HOST:
        return patterns[pick(&maker->seed, COUNT_OF(patterns))];
    case FORM_CHOICE:
        return entry_choice(maker->arena, key, (unsigned)pick(&maker->seed, 2));
    case FORM_PROXY:
        return "http://c.test:3";
    default:
        break;
    }
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (entry_check(maker->arena, key, plain[i], &err))
            return plain[i];
    return NULL;
}

/* One value, or one entry of a list; NULL if the key is not tried. */
static const char *make_item(struct maker *maker, const struct key *key)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        if (!strcmp(key->name, samples[i].key))
            return from_sample(maker, &samples[i]);
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        if (!strcmp(key->name, left_out[i]))
            return NULL;
    if (key->read || key->shape == SHAPE_ANY || key->shape == SHAPE_RECORDS)
        return NULL;
    if (key->shape == SHAPE_SWITCH)
        return pick(&maker->seed, 2) ? "true" : "false";
    if (key->shape == SHAPE_NUMBER)
        return arena_printf(maker->arena, "%ld", key->least + (long)pick(&maker->seed, 4));
    const char *text = make_text(maker, key);
    return text ? arena_printf(maker->arena, "'%s'", text) : NULL;
}

static const char *make_members(struct maker *maker, const char *prefix, const char *more);

static const char *make_value(struct maker *maker, const struct key *key, const char *more)
{
    struct arena *arena = maker->arena;
    string_list entries = {0};

    if (key->shape == SHAPE_GROUP)
        return arena_printf(arena, "{%s%s}", strcmp(key->name, "sandbox") ? "" : more,
                            make_members(maker, arena_printf(arena, "%s.", key->name), more));
    if (!key_is_list(key))
        return make_item(maker, key);
    for (size_t count = 1 + pick(&maker->seed, 3); count > 0; count--) {
        const char *entry = make_item(maker, key);
        if (!entry)
            return NULL;
        VEC_PUSH(arena, &entries, entry);
    }
    return arena_printf(arena, "[%s]", joined(maker, entries));
}

static const char *make_members(struct maker *maker, const char *prefix, const char *more)
{
    string_list members = {0};
    const struct key *key;

    for (size_t i = 0; (key = key_at(i)); i++) {
        if (key->label || strncmp(key->name, prefix, strlen(prefix)) != 0)
            continue;
        const char *name = key->name + strlen(prefix);
        size_t rarity = key->shape == SHAPE_GROUP ? 1 : key_is_list(key) ? 3 : 8;
        bool wanted = !strchr(name, '.') && !pick(&maker->seed, rarity);
        const char *value = wanted ? make_value(maker, key, more) : NULL;
        if (value && strcmp(value, "{}") != 0)
            VEC_PUSH(maker->arena, &members, arena_printf(maker->arena, "'%s':%s", name, value));
    }
    return joined(maker, members);
}

const char *random_settings(struct arena *arena, unsigned seed, unsigned order, const char *more)
{
    struct maker maker = {arena, seed * 2654435761U, order};
    char *text = arena_printf(arena, "{%s}", make_members(&maker, "", more));

    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    return text;
}
