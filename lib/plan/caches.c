/*
 * Tools keep caches and stores in the home, which is read-only. Each such folder gets a layer: it
 * shows what the host has there, and takes the sandbox's writes. The real one is never changed,
 * since tools outside run what they find in it.
 */
#include "lib/plan/caches.h"

#include "lib/base/path.h"
#include "lib/daemon/audit/home.h"
#include "lib/plan/ecosystems.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define ANSIBLE_FOLDER ".ansible/tmp"
#define LAYER_REASON "it has a layer of the sandbox's own, which takes what commands write"
#define PNPM_FOLDER ".local/share/pnpm"

enum {
    SETTINGS_LIMIT = 64 << 10
};

/* Below the home, and the variables that move each or a part of it, with spaces between. */
static const struct cache {
    const char *place;
    const char *variables;
} caches[] = {
    {".cache", "XDG_CACHE_HOME PIP_CACHE_DIR UV_CACHE_DIR GOCACHE CCACHE_DIR SCCACHE_DIR "
               "YARN_CACHE_FOLDER PRE_COMMIT_HOME PLAYWRIGHT_BROWSERS_PATH"},
    {".npm", "npm_config_cache NPM_CONFIG_CACHE"},
    {PNPM_FOLDER, "PNPM_HOME npm_config_store_dir pnpm_config_store_dir"},
    {".yarn", "YARN_GLOBAL_FOLDER"},
    {".bun/install", "BUN_INSTALL_CACHE_DIR"},
    {".local/share/uv", "UV_TOOL_DIR UV_PYTHON_INSTALL_DIR"},
    {"go", "GOPATH GOMODCACHE"},
    {".cargo", "CARGO_HOME"},
    {".gradle", "GRADLE_USER_HOME"},
    {".m2", ""},
    {".nuget/packages", "NUGET_PACKAGES"},
};

/* Settings that move a cache: a file below the home, and a key. */
static const char *const moving_settings[][2] = {
    {".npmrc", "cache"},
    {".npmrc", "store-dir"},
    {".config/pnpm/rc", "store-dir"},
    {".config/go/env", "GOCACHE"},
    {".config/go/env", "GOMODCACHE"},
    {".config/go/env", "GOPATH"},
};

/* What allowDevToolAccess grants for real, below the home. */
static const struct {
    const char *place;
    enum ecosystem ecosystem;
    bool is_file;
} shared[] = {
    {".npm", ECOSYSTEM_NODE, false},
    {".cache/yarn", ECOSYSTEM_NODE, false},
    {".cache/pip", ECOSYSTEM_PYTHON, false},
    {".cache/uv", ECOSYSTEM_PYTHON, false},
    {".cache/go-build", ECOSYSTEM_GO, false},
    {"go/pkg", ECOSYSTEM_GO, false},
    {".cargo/registry", ECOSYSTEM_RUST, false},
    {".cargo/git", ECOSYSTEM_RUST, false},
    {".cargo/.package-cache", ECOSYSTEM_RUST, true},
    {".cargo/.global-cache", ECOSYSTEM_RUST, true},
    {".cache/sccache", ECOSYSTEM_RUST, false},
    {".cache/ccache", ECOSYSTEM_C, false},
    {".gradle/caches", ECOSYSTEM_JAVA, false},
    {".gradle/wrapper", ECOSYSTEM_JAVA, false},
    {".gradle/daemon", ECOSYSTEM_JAVA, false},
    {".gradle/native", ECOSYSTEM_JAVA, false},
    {".m2/repository", ECOSYSTEM_JAVA, false},
};

static const char *in_home(const struct builder *builder, const char *place)
{
    return path_join(builder->arena, builder->homes.items[0], place);
}

/* The environment is the caller's to fill, so only the usual places are granted. */
static void grant_real(struct builder *builder)
{
    bool in_use = false;

    for (size_t i = 0; i < COUNT_OF(shared); i++) {
        if (!i || shared[i].ecosystem != shared[i - 1].ecosystem)
            in_use = ecosystem_in_use(builder, shared[i].ecosystem);
        const char *path = in_home(builder, shared[i].place);
        struct grant grant = {.kind = RULE_WORK,
                              .reason =
                                  arena_printf(builder->arena, "allowDevToolAccess (%s), for %s",
                                               builder->policy->dev_tool_access.origin.source,
                                               ecosystem_name(shared[i].ecosystem))};
        if (in_use && !shared[i].is_file)
            grants_offer_folder(builder, grant, path);
        else if (in_use && builder_access(builder, path, F_OK))
            grants_offer(builder, grant, path);
    }
}

const char *caches_project_name(struct builder *builder)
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

static bool has_home(struct builder *builder)
{
    return builder->homes.count && builder_access(builder, builder->homes.items[0], F_OK);
}

void caches_grant(struct builder *builder)
{
    if (!has_home(builder))
        return;
    builder->layers =
        grants_make_folder(builder, path_join(builder->arena, in_home(builder, PLAN_LAYERS),
                                              caches_project_name(builder)));
    /* The machine that runs Ansible picks this place. */
    if (builder->policy->login_account && !builder->policy->private_home.on)
        grants_offer_folder(builder,
                            (struct grant){.kind = RULE_WORK, .reason = "Ansible's modules"},
                            in_home(builder, ANSIBLE_FOLDER));
    if (builder->policy->dev_tool_access.on)
        grant_real(builder);
}

static void add_layer(struct builder *builder, const char *path)
{
    struct resolved found;

    if (!builder_try_resolve(builder, &found, path) || grants_cover(builder, found.path) ||
        credentials_is_system_path(found.path) || workspace_too_wide(builder, found.path))
        return;
    bool is_absent = found.state == RESOLVED_ABSENT;
    if (is_absent ? !path_within(found.path, builder->homes.items[0])
                  : !resolved_folder(&found) || found.info.st_uid != builder->caller->uid)
        return;
    /* The sandbox's own /tmp is writable as it is. */
    if (path_within(found.path, "/tmp") && !path_within(found.path, builder->homes.items[0]))
        return;
    VEC_EACH (link, &found.links)
        if (grants_cover(builder, link->path))
            return;
    builder_add(builder, (struct rule){.kind = RULE_LAYER,
                                       .absent = is_absent,
                                       .path = found.path,
                                       .reason = LAYER_REASON,
                                       .text = builder->layers});
}

/* Of a list of folders, as in GOPATH, tools write to the first. */
static void add_moved(struct builder *builder, const char *value)
{
    value = arena_strndup(builder->arena, value, strcspn(value, ":"));
    if (value[0] == '/' || !strncmp(value, "~/", 2))
        add_layer(builder, stores_value_as_path(builder, value));
}

/* The value of the last line "KEY=VALUE" in the file, or NULL. */
static const char *read_setting(struct builder *builder, const char *path, const char *key)
{
    char *rest = builder_read(builder, path, SETTINGS_LIMIT, NULL);
    const char *value = NULL;

    for (char *line; (line = strsep(&rest, "\r\n"));) {
        line += strspn(line, " \t");
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        line += strlen(key) + strspn(line + strlen(key), " \t");
        if (*line == '=')
            value = line + 1 + strspn(line + 1, " \t");
    }
    return value;
}

/* A folder with a mount in it takes no overlay and starts empty, which must not cost cargo itself.
 */
static void keep_cargo(struct builder *builder)
{
    static const char *const volumes[] = {".cargo/registry", ".cargo/git"};
    struct statx info;

    for (size_t i = 0; i < COUNT_OF(volumes); i++) {
        bool is_mounted = statx(AT_FDCWD, in_home(builder, volumes[i]), 0, 0, &info) == 0 &&
                          (info.stx_attributes & STATX_ATTR_MOUNT_ROOT);
        const char *programs =
            is_mounted ? builder_folder(builder, in_home(builder, ".cargo/bin")) : NULL;
        if (programs)
            builder_add(builder, (struct rule){.kind = RULE_UNLAYER, .path = programs});
    }
}

static void add_home_layers(struct builder *builder)
{
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        char *rest = arena_strdup(builder->arena, caches[i].variables);
        add_layer(builder, in_home(builder, caches[i].place));
        for (const char *name; (name = strsep(&rest, " ")) && name[0];) {
            string_list values = stores_values_of(builder, name);
            VEC_EACH (value, &values)
                add_moved(builder, *value);
        }
    }
    for (size_t i = 0; i < COUNT_OF(moving_settings); i++) {
        const char *value =
            read_setting(builder, in_home(builder, moving_settings[i][0]), moving_settings[i][1]);
        if (value)
            add_moved(builder, value);
    }
}

/* It holds what other projects' commands have written, which theirs will run. */
static void hide_state(struct builder *builder, const char *place)
{
    struct rule rule = {.kind = RULE_HIDE_FORCED,
                        .path = in_home(builder, place),
                        .reason = "sbxsh keeps what sandboxes write there"};

    builder_restrict(builder, rule);
    if (grants_touch(builder, rule.path))
        builder_protect(builder, rule.path, rule.reason);
}

void caches_add_layers(struct builder *builder)
{
    const char *temporary = builder_folder(builder, "/var/tmp");

    if (temporary && !grants_cover(builder, temporary) && !path_within(temporary, "/tmp")) {
        builder_add_empty(builder, temporary, "the sandbox has a /var/tmp of its own");
        builder_add(builder, (struct rule){.kind = RULE_LAYER,
                                           .path = temporary,
                                           .reason = "the sandbox has a /var/tmp of its own",
                                           .text = builder->layers});
    }
    if (!has_home(builder))
        return;
    hide_state(builder, PLAN_LAYERS);
    hide_state(builder, PLAN_PRIVATE_HOME);
    if (!builder->policy->login_account)
        builder_restrict(builder, (struct rule){.kind = RULE_HIDE_FORCED,
                                                .path = audit_home_folder(builder->arena,
                                                                          builder->homes.items[0]),
                                                .reason = "it holds sbxsh's audit log"});
    if (grants_touch(builder, in_home(builder, PLAN_CACHES)))
        builder_protect(builder, in_home(builder, PLAN_CACHES),
                        "it holds sbxsh's record of refusals");
    if (builder->private_home)
        return;
    /* Release 0.1.0 kept each project's caches and shell history there. */
    builder_restrict(builder, (struct rule){.kind = RULE_HIDE_FORCED,
                                            .path = in_home(builder, PLAN_CACHES),
                                            .reason = "it holds other projects' records"});
    add_home_layers(builder);
    keep_cargo(builder);
    /* A layer passes on no connection to a socket below it. */
    VEC_EACH (grant, &builder->grants)
        if (grant->sockets && !grants_cover(builder, grant->found.path))
            builder_add(builder, (struct rule){.kind = RULE_UNLAYER, .path = grant->found.path});
}

static bool names_pnpm_store(struct builder *builder)
{
    const char *files[] = {in_home(builder, ".npmrc"), in_home(builder, ".config/pnpm/rc"),
                           path_join(builder->arena, builder->anchor, ".npmrc")};

    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (read_setting(builder, files[i], "store-dir"))
            return true;
    return builder_passed(builder, "npm_config_store_dir") ||
           builder_passed(builder, "pnpm_config_store_dir");
}

/*
 * pnpm leaves its usual store if it cannot link from there, which holds across any two mounts. A
 * project then refuses to work with the other store. npm warns about the older variable, so that is
 * set only for those who use pnpm.
 */
static void keep_pnpm_store(struct builder *builder)
{
    struct arena *arena = builder->arena;
    const char *data = builder_passed(builder, "XDG_DATA_HOME");
    const char *folder = builder_passed(builder, "PNPM_HOME")
                             ?: data ? path_join(arena, data, "pnpm")
                                     : in_home(builder, PNPM_FOLDER);
    const char *store = path_join(arena, folder, "store");

    if (folder[0] != '/' ||
        !(builder_access(builder, store, F_OK) ||
          builder_access(builder, path_join(arena, builder->anchor, "pnpm-lock.yaml"), F_OK)) ||
        names_pnpm_store(builder))
        return;
    builder_set(builder, "npm_config_store_dir", store);
    builder_set(builder, "pnpm_config_store_dir", store);
}

void caches_set_variables(struct builder *builder)
{
    if (builder->private_home || !has_home(builder))
        return;
    const char *history = builder_passed(builder, "HISTFILE");
    /* The real history is hidden. HISTFILE=/dev/null and a relative path are the caller's choice.
     */
    if (!history || (history[0] == '/' && strcmp(history, "/dev/null") != 0))
        builder_set(builder, "HISTFILE", in_home(builder, ".cache/bash_history"));
    /* The real profiles are hidden, and Chromium and Chrome do not start without one. */
    builder_set(builder, "CHROME_CONFIG_HOME", in_home(builder, ".cache/chrome-profiles"));
    keep_pnpm_store(builder);
}
