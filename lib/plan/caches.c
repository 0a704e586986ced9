/*
 * Package managers need somewhere to write. They get a lasting folder for each project, which
 * nothing outside the sandbox uses: what is in a cache gets run.
 */
#include "lib/base/path.h"
#include "lib/daemon/audit_home.h"
#include "lib/plan/ecosystems.h"
#include "lib/plan/parts.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define ANSIBLE_FOLDER ".ansible/tmp"

static const struct cache {
    const char *variable;
    const char *name;   /* below our folder */
    const char *usual;  /* below the home: where the tool looks when the variable is unset */
    const char *shared; /* the parts of that which allowDevToolAccess grants, with spaces between */
    enum ecosystem ecosystem;
} caches[] = {
    {"XDG_CACHE_HOME", "xdg", NULL, NULL,
     ECOSYSTEM_NONE}, /* the many tools that are not named below */
    {"npm_config_cache", "npm", ".npm", ".", ECOSYSTEM_NODE},
    {"YARN_CACHE_FOLDER", "yarn", ".cache/yarn", ".", ECOSYSTEM_NODE},
    {"YARN_GLOBAL_FOLDER", "yarn-global", NULL, NULL, ECOSYSTEM_NONE},
    {"PNPM_HOME", "pnpm", NULL, NULL, ECOSYSTEM_NONE},
    {"BUN_INSTALL_CACHE_DIR", "bun", NULL, NULL, ECOSYSTEM_NONE},
    {"PIP_CACHE_DIR", "pip", ".cache/pip", ".", ECOSYSTEM_PYTHON},
    {"UV_CACHE_DIR", "uv", ".cache/uv", ".", ECOSYSTEM_PYTHON},
    {"GOCACHE", "go-build", ".cache/go-build", ".", ECOSYSTEM_GO},
    {"GOPATH", "go", "go", "pkg", ECOSYSTEM_GO}, /* holds the checksum database's state */
    {"GOMODCACHE", "go/pkg/mod", "go/pkg/mod", ".", ECOSYSTEM_GO},
    {"CARGO_HOME", "cargo", ".cargo", "registry git .package-cache .global-cache", ECOSYSTEM_RUST},
    {"CCACHE_DIR", "ccache", ".cache/ccache", ".", ECOSYSTEM_C},
    {"SCCACHE_DIR", "sccache", ".cache/sccache", ".", ECOSYSTEM_RUST},
    {"GRADLE_USER_HOME", "gradle", ".gradle", "caches wrapper daemon native", ECOSYSTEM_JAVA},
    {"MAVEN_OPTS", "maven", ".m2/repository", ".", ECOSYSTEM_JAVA},
    {"NUGET_PACKAGES", "nuget", NULL, NULL, ECOSYSTEM_NONE},
    {"HISTFILE", "history", NULL, NULL, ECOSYSTEM_NONE}, /* of an interactive shell */
};

static bool is_maven(const struct cache *cache)
{
    return !strcmp(cache->variable, "MAVEN_OPTS");
}

/* Where the tool keeps this cache unless its variable says otherwise, or NULL if we don't know. */
static const char *usual_place(struct builder *builder, const struct cache *cache)
{
    return cache->usual && builder->homes.count
               ? path_join(builder->arena, builder->homes.items[0], cache->usual)
               : NULL;
}

/* The environment is the caller's to fill, so only the usual place is granted. */
static void grant_real(struct builder *builder, const struct cache *cache)
{
    const char *place = usual_place(builder, cache);
    char *rest = arena_strdup(builder->arena, cache->shared);
    struct grant grant = {.kind = RULE_WORK,
                          .reason = arena_printf(builder->arena, "allowDevToolAccess (%s), for %s",
                                                 builder->policy->dev_tool_access.origin.source,
                                                 ecosystem_name(cache->ecosystem))};

    for (const char *part; (part = strsep(&rest, " "));) {
        const char *path = path_join(builder->arena, place, part);
        bool is_file = part[0] == '.' && part[1];
        if (!is_file)
            grants_offer_folder(builder, grant, path);
        else if (builder_access(builder, path, F_OK))
            grants_offer(builder, grant, path);
    }
}

/* A hash of the project's path, and for people, its name. */
static const char *folder_name(struct builder *builder)
{
    const char *project = builder->project;

    if (!strcmp(path_name(project), ".git"))
        project = path_parent(builder->arena, project);
    const char *name = path_name(project);
    int plain =
        (int)strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    return arena_printf(builder->arena, "%016" PRIx64 "-%.*s", path_hash(project),
                        plain < 32 ? plain : 32, name);
}

void caches_grant(struct builder *builder)
{
    /* With no home to keep them in, caches last as long as /tmp. */
    builder->cache = "/tmp/.cache";
    if (!builder->homes.count || !builder_access(builder, builder->homes.items[0], F_OK))
        return;
    const char *all = path_join(builder->arena, builder->homes.items[0], PLAN_CACHES);
    const char *own = path_join(builder->arena, all, folder_name(builder));
    if (grants_offer_folder(
            builder, (struct grant){.kind = RULE_WRITE, .reason = "the sandbox's caches"}, own))
        builder->cache = own;
    builder_restrict(
        builder,
        (struct rule){.kind = RULE_RO, .path = all, .reason = "it holds other projects' caches"});
    if (!builder->policy->login_account)
        builder_restrict(builder, (struct rule){.kind = RULE_HIDE_FORCED,
                                                .path = audit_home_folder(builder->arena,
                                                                          builder->homes.items[0]),
                                                .reason = "it holds sbxsh's audit log"});

    /* The machine that runs Ansible picks this place, so no variable here can move it. */
    if (builder->policy->login_account)
        grants_offer_folder(builder,
                            (struct grant){.kind = RULE_WORK, .reason = "Ansible's modules"},
                            path_join(builder->arena, builder->homes.items[0], ANSIBLE_FOLDER));
    if (builder->policy->dev_tool_access.on)
        for (size_t i = 0; i < COUNT_OF(caches); i++)
            if (caches[i].shared && ecosystem_in_use(builder, caches[i].ecosystem))
                grant_real(builder, &caches[i]);
}

static bool is_writable(struct builder *builder, const char *path)
{
    struct resolved found;

    return builder_try_resolve(builder, &found, path) &&
           step_is_writable(plan_step_at(builder->plan, found.path));
}

/* The real cache where policy lets the command write it, else ours. */
static const char *place_inside(struct builder *builder, const struct cache *cache)
{
    const char *set = is_maven(cache) ? NULL : builder_variable(builder, cache->variable);
    const char *places[] = {set && set[0] == '/' && !strchr(set, ':') ? set : NULL,
                            usual_place(builder, cache)};
    const char *parts = cache->shared && cache->shared[0] != '.' ? cache->shared : "";
    const char *first = arena_strndup(builder->arena, parts, strcspn(parts, " "));

    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i] && is_writable(builder, path_join(builder->arena, places[i], first)))
            return places[i];
    return path_join(builder->arena, builder->cache, cache->name);
}

void caches_set_variables(struct builder *builder)
{
    builder_unset(builder, "NPM_CONFIG_CACHE");
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const struct cache *cache = &caches[i];
        const char *given = builder_passed(builder, cache->variable);
        const char *value = place_inside(builder, cache);
        if (is_maven(cache))
            value = arena_printf(builder->arena, "-Dmaven.repo.local=%s%s%s", value,
                                 given ? " " : "", given ? given : "");
        /* Settings such as GOCACHE=off, HISTFILE=/dev/null or a relative path are the caller's. */
        else if (given && (given[0] != '/' || !strcmp(given, "/dev/null")))
            continue;
        builder_set(builder, cache->variable, value);
    }
}
