#include "lib/credentials/environment.h"
#include "lib/base/path.h"
#include "lib/plan/caches.h"
#include "lib/plan/harnesses.h"
#include "lib/plan/parts.h"
#include "lib/plan/private_home.h"

#include <stdlib.h>
#include <string.h>

static const char *const http_proxy_names[] = {
    "HTTP_PROXY",      "http_proxy",       "HTTPS_PROXY",       "https_proxy",
    "GRPC_PROXY",      "grpc_proxy",       "DOCKER_HTTP_PROXY", "DOCKER_HTTPS_PROXY",
    "ALL_PROXY",       "all_proxy", /* not SOCKS, for which Python's clients need an extra package
                                     */
    "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", /* yarn 2 reads no others */
};

/* These would override ours, and may hold the password of a proxy that is out of reach. */
static const char *const foreign_proxy_names[] = {
    "npm_config_proxy",
    "npm_config_https_proxy",
    "NPM_CONFIG_PROXY",
    "NPM_CONFIG_HTTPS_PROXY",
    "PIP_PROXY",
    "CARGO_HTTP_PROXY",
    "CLOUDSDK_PROXY_USERNAME",
    "CLOUDSDK_PROXY_PASSWORD",
};

/* These lead to the host's Unix sockets. Without them, tools do without or start their own. */
static const char *const socket_names[] = {
    "SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "TMUX", "TMUX_PANE",
};

/* A harness inside keeps its settings and state where none outside looks. Presets grant these. */
static const struct {
    const char *variable;
    const char *folder;
    const char *setting[2]; /* one more variable, and its value */
} harness_homes[] = {
    /* Updates, release notes and plugins are on hosts that the preset does not allow. */
    {"CLAUDE_CONFIG_DIR", CLAUDE_STATE_FOLDER, {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"}},
    /* Its daemon would outlast the command, and serve other sessions through the shared folder. */
    {"CODEX_HOME", CODEX_STATE_FOLDER, {CODEX_SERVER_VARIABLE, ""}},
    /* The preset allows no download. */
    {"COPILOT_HOME", COPILOT_STATE_FOLDER, {"COPILOT_AUTO_UPDATE", "false"}},
};

static void unset_all(struct builder *builder, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        builder_unset(builder, names[i]);
}

static bool names_allowed_socket(struct builder *builder, const char *name)
{
    const char *path = builder->plan->unix_sockets.count ? builder_variable(builder, name) : NULL;
    struct resolved found;

    VEC_EACH (allowed, &builder->plan->unix_sockets)
        if (path && path[0] == '/' && builder_try_resolve(builder, &found, path) &&
            found.state == RESOLVED_PRESENT && S_ISSOCK(found.info.st_mode) &&
            path_within(found.path, *allowed))
            return true;
    return false;
}

static void unset_sockets(struct builder *builder)
{
    for (size_t i = 0; i < COUNT_OF(socket_names); i++)
        if (!names_allowed_socket(builder, socket_names[i]))
            builder_unset(builder, socket_names[i]);
}

static void set_proxies(struct builder *builder)
{
    const char *address = arena_printf(builder->arena, "127.0.0.1:%d", PLAN_HTTP_PORT);
    const char *http = arena_printf(builder->arena, "http://%s", address);
    const char *socks = arena_printf(builder->arena, "socks5h://127.0.0.1:%d", PLAN_SOCKS_PORT);
    const char *local = "localhost,127.0.0.1,::1";

    unset_all(builder, foreign_proxy_names, COUNT_OF(foreign_proxy_names));
    for (size_t i = 0; i < COUNT_OF(http_proxy_names); i++)
        builder_set(builder, http_proxy_names[i], http);
    /*
     * Python and wget know no SOCKS. They take an empty ftp_proxy for none, and connect directly.
     * curl goes on to FTP_PROXY, without which it would take ALL_PROXY.
     */
    builder_set(builder, "FTP_PROXY", socks);
    builder_set(builder, "ftp_proxy", "");
    builder_set(builder, "RSYNC_PROXY", address);
    builder_set(builder, "NO_PROXY", local);
    builder_set(builder, "no_proxy", local);
    builder_set(builder, "NODE_USE_ENV_PROXY", "1");
    builder_set(builder, "CLOUDSDK_PROXY_TYPE", "http");
    builder_set(builder, "CLOUDSDK_PROXY_ADDRESS", "127.0.0.1");
    builder_set(builder, "CLOUDSDK_PROXY_PORT", strchr(address, ':') + 1);
}

/* After any that the caller passes in the same way, unless policy has removed those. */
static void set_git_settings(struct builder *builder)
{
    const string_list *settings = &builder->git_settings;
    const char *given = builder_passed(builder, "GIT_CONFIG_COUNT");
    unsigned long count = given ? strtoul(given, NULL, 10) : 0;

    for (size_t i = 0; i + 1 < settings->count; i += 2, count++) {
        builder_set(builder, arena_printf(builder->arena, "GIT_CONFIG_KEY_%lu", count),
                    settings->items[i]);
        builder_set(builder, arena_printf(builder->arena, "GIT_CONFIG_VALUE_%lu", count),
                    settings->items[i + 1]);
        builder_set(builder, "GIT_CONFIG_COUNT", arena_printf(builder->arena, "%lu", count + 1));
    }
}

static bool is_in_repository(struct builder *builder, struct map *seen, const char *folder)
{
    for (; !workspace_too_wide(builder, folder) && map_add(seen, builder->arena, folder);
         folder = path_parent(builder->arena, folder))
        if (builder_stat(builder, path_join(builder->arena, folder, ".git"), NULL, 0))
            return true;
    return false;
}

/* A shadow directory is another file system than its entries, and git's search would stop there. */
static void let_git_pass_shadows(struct builder *builder)
{
    const struct plan *plan = builder->plan;
    struct map seen = {0};
    bool found = false;

    VEC_EACH (secret, &plan->secrets)
        found = found || is_in_repository(builder, &seen, path_parent(builder->arena, *secret));
    VEC_EACH (folder, &plan->screened)
        found = found || is_in_repository(builder, &seen, *folder);
    if (found)
        builder_set(builder, "GIT_DISCOVERY_ACROSS_FILESYSTEM", "1");
}

/* Spares `$SHELL -c` a detour through sbxsh, which inside only starts the inner shell. */
static void set_shell(struct builder *builder)
{
    const char *shell = builder_variable(builder, "SHELL");
    struct resolved found;

    if (shell && shell[0] == '/' && builder_try_resolve(builder, &found, shell) &&
        !strcmp(found.path, builder->caller->self))
        builder_set(builder, "SHELL", builder->policy->shell.text);
}

static void set_harness_homes(struct builder *builder)
{
    VEC_EACH (entry, &builder->policy->allow_write)
        for (size_t i = 0; i < COUNT_OF(harness_homes); i++) {
            if (!builder->homes.count || strncmp(entry->text, "~/", 2) != 0 ||
                strcmp(entry->text + 2, harness_homes[i].folder) != 0)
                continue;
            builder_set(
                builder, harness_homes[i].variable,
                path_join(builder->arena, builder->homes.items[0], harness_homes[i].folder));
            if (harness_homes[i].setting[0])
                builder_set(builder, harness_homes[i].setting[0], harness_homes[i].setting[1]);
        }
}

/* sbxctl wrap takes the shell from a Codex outside. One that a command starts is confined. */
static void restore_codex_shell(struct builder *builder)
{
    const char *server = builder_passed(builder, CODEX_SERVER_VARIABLE);

    if (server && !strcmp(server, CODEX_NO_SERVER))
        builder_set(builder, CODEX_SERVER_VARIABLE, "");
}

static void add_safe_directories(struct builder *builder)
{
    VEC_EACH (entry, &builder->policy->safe_directories) {
        const char *path = entries_locate(builder, entry->text, &entry->origin);
        const char *real = builder_folder(builder, path);
        VEC_PUSH(builder->arena, &builder->git_settings, "safe.directory");
        VEC_PUSH(builder->arena, &builder->git_settings,
                 !strcmp(entry->text, "*") ? "*"
                 : real                    ? real
                                           : path);
    }
}

void environment_build(struct builder *builder)
{
    add_safe_directories(builder);
    builder->plan->environment =
        credentials_scrub(builder->arena, builder->policy, &builder->caller->environment);
    if (!builder->policy->allow_all_unix_sockets.on)
        unset_sockets(builder);
    if (!builder->policy->filesystem_disabled.on) {
        builder_set(builder, "TMPDIR", "/tmp");
        caches_set_variables(builder);
        private_home_set_variables(builder);
        set_harness_homes(builder);
    }
    builder_set(builder, "SANDBOX_RUNTIME", "1");
    set_proxies(builder);
    masks_set_variables(builder);
    set_git_settings(builder);
    let_git_pass_shadows(builder);
    set_shell(builder);
    restore_codex_shell(builder);
}
