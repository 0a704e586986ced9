/* auth.git and auth.gh: finds the logins that git and gh use outside, and masks them. */
#include "lib/base/path.h"
#include "lib/base/quote.h"
#include "lib/credentials/environment.h"
#include "lib/credentials/logins.h"
#include "lib/git/config.h"
#include "lib/host/host_rules.h"
#include "lib/plan/masks.h"

#include <string.h>

#define GITHUB "https://github.com"

enum {
    QUESTION_LIMIT = 8, /* each starts git and its helpers, for each plan */
    /* A helper or a keyring changes its answer with no trace in any file that we know. */
    LOGIN_LIFETIME_MS = 10 * 1000,
};

/* In the order in which gh looks. */
static const char *const gh_variables[] = {"GH_TOKEN", "GITHUB_TOKEN"};

typedef VEC(struct login) login_list;

/* A login account runs nothing outside. */
static const char *ask(struct builder *builder, const char *const *argv, const char *input,
                       long lifetime)
{
    if (builder->caller->dry_run || builder->policy->login_account)
        return "";
    return builder_ask(builder, argv, input, lifetime) ?: "";
}

/* No secret is fetched for a host that it could not be sent to. */
static bool is_allowed(struct builder *builder, const char *host)
{
    struct host_rules rules = {0};
    struct host_target target;
    struct error err;

    VEC_EACH (entry, &builder->policy->allowed_domains)
        host_rules_add(&rules.allowed, builder->arena, entry->text, "", &err);
    return host_target_parse_authority(&target, host, strlen(host), HTTPS_PORT) &&
           host_rules_judge(&rules, &target).outcome == HOST_ALLOWED;
}

static const char *url_of(struct builder *builder, const struct login *login)
{
    return arena_printf(builder->arena, "https://%s%s", login->host, login->path);
}

static bool has_login(const struct builder *builder, const char *url)
{
    VEC_EACH (login, &builder->masking->logins)
        if (path_within(url, login->url))
            return true;
    return false;
}

static void add_login(struct builder *builder, const struct login *login)
{
    const char *url = url_of(builder, login);
    /* Forges also take a token as the user name, with either of these for a password. */
    bool swapped = !*login->password || !strcmp(login->password, "x-oauth-basic");
    const char *secret = swapped ? login->user : login->password;

    if (!*secret || has_login(builder, url) || !is_allowed(builder, login->host))
        return;
    masks_give(builder, VALUE_GIT, url, secret, strlen(secret));
    VEC_PUSH(
        builder->arena, &builder->masking->logins,
        (struct git_login){url, swapped ? NULL : login->user, swapped ? login->password : NULL});
}

static void read_store(struct builder *builder, const char *name)
{
    string_list paths = builder_home_paths(builder, name);
    struct login login;

    VEC_EACH (path, &paths) {
        const char *line = masks_take_file(builder, *path, "auth.git stands in for it");
        for (; line && (line = strstr(line, "https://")); line += strcspn(line, "\n"))
            if (login_from_url(&login, builder->arena, line))
                add_login(builder, &login);
    }
}

static void want(struct builder *builder, login_list *wanted, const char *remote)
{
    struct login login;

    if (remote && wanted->count < QUESTION_LIMIT &&
        login_from_remote(&login, builder->arena, remote) && is_allowed(builder, login.host))
        VEC_PUSH(builder->arena, wanted, login);
}

static void want_remotes(struct builder *builder, login_list *wanted)
{
    struct arena *arena = builder->arena;
    const char *text =
        builder_read(builder, path_join(arena, builder->project, "config"), GIT_CONFIG_LIMIT, NULL);
    git_settings settings = git_config_parse(arena, text ? text : "");

    VEC_EACH (setting, &settings)
        if (!strcmp(setting->section, "remote") &&
            (!strcmp(setting->key, "url") || !strcmp(setting->key, "pushurl")))
            want(builder, wanted, setting->value);
}

static void ask_helpers_for(struct builder *builder, struct login login)
{
    static const char *const fill[] = {"git", "credential", "fill", NULL};
    struct arena *arena = builder->arena;
    const char *url = url_of(builder, &login);

    if (has_login(builder, url))
        return;
    const char *output =
        ask(builder, fill, arena_printf(arena, "url=%s\n\n", url), LOGIN_LIFETIME_MS);
    /* git gives the path back only where credential.useHttpPath ties the login to it. */
    if (!*login_field(arena, output, "path"))
        login.path = "";
    login.user = login_field(arena, output, "username");
    login.password = login_field(arena, output, "password");
    add_login(builder, &login);
}

/* git runs in "/", so only the user's and the system's settings count, never a repository's. */
static void ask_helpers(struct builder *builder)
{
    static const char *const list[] = {
        "git", "config", "--name-only", "--get-regexp", "^credential\\.(.*\\.)?helper$", NULL};
    /* This answer follows from git's settings, which the plan reads anyway. */
    const char *names = ask(builder, list, "", 0);
    login_list wanted = {0};

    if (!*names)
        return;
    if (builder->project)
        want_remotes(builder, &wanted);
    for (const char *url = names, *end;
         (url = strstr(url, "https://")) && (end = strstr(url, ".helper\n")); url = end)
        want(builder, &wanted, arena_strndup(builder->arena, url, (size_t)(end - url)));
    want(builder, &wanted, GITHUB);
    VEC_EACH (login, &wanted)
        ask_helpers_for(builder, *login);
}

static const char *find_stored_gh_token(struct builder *builder)
{
    static const char *const argv[] = {"gh", "auth", "token", "--hostname", "github.com", NULL};
    const char *folder = builder_variable(builder, "GH_CONFIG_DIR");
    string_list paths = builder_home_paths(builder, ".config/gh/hosts.yml");
    const char *yaml = NULL;

    if (folder && folder[0] == '/')
        VEC_PUSH(builder->arena, &paths, path_join(builder->arena, folder, "hosts.yml"));
    VEC_EACH (path, &paths) {
        const char *text = masks_take_file(builder, *path, "auth.gh stands in for it");
        yaml = text ? text : yaml;
    }
    if (!yaml || !strstr(yaml, "github.com:"))
        return NULL;
    /* A token that the file lacks is in the keyring. */
    const char *token = login_gh_token(builder->arena, yaml);
    return token ? token : ask(builder, argv, "", LOGIN_LIFETIME_MS);
}

/* A variable that policy denies or masks itself is left to that entry. */
static void gather_gh(struct builder *builder)
{
    const struct policy *policy = builder->policy;
    const char *stored = NULL;
    bool settled = false;

    for (size_t i = 0; i < COUNT_OF(gh_variables); i++) {
        const char *name = gh_variables[i];
        const char *value = builder_variable(builder, name);
        bool listed =
            credentials_denies_variable(policy, name) || credentials_masks_variable(policy, name);
        if (value && !listed)
            masks_give(builder, VALUE_GH, name, value, strlen(value));
        settled |= value || listed;
    }
    if (!settled && is_allowed(builder, "api.github.com"))
        stored = find_stored_gh_token(builder);
    if (stored && *stored)
        masks_give(builder, VALUE_GH_LOGIN, gh_variables[0], stored, strcspn(stored, "\r\n"));
}

void masks_gather_logins(struct builder *builder)
{
    if (!builder->masking)
        return;
    builder->masking->real.count = builder->masking->before_logins;
    builder->masking->logins.count = 0;
    if (builder->policy->auth_gh.on)
        gather_gh(builder);
    if (builder->policy->auth_git.on) {
        read_store(builder, ".git-credentials");
        read_store(builder, ".config/git/credentials");
        ask_helpers(builder);
    }
}

static void set_git(struct builder *builder, const char *key, const char *value)
{
    VEC_PUSH(builder->arena, &builder->git_settings, key);
    VEC_PUSH(builder->arena, &builder->git_settings, value);
}

static void give_to_git(struct builder *builder, const char *url, const char *user,
                        const char *password)
{
    struct arena *arena = builder->arena;
    const char *key = arena_printf(arena, "credential.%s.helper", url);
    struct login login;

    /* The empty value drops the user's own helpers, which would try to store the placeholder. */
    set_git(builder, key, "");
    set_git(builder, key,
            arena_printf(arena,
                         "!f() { test \"$1\" != get || printf 'username=%%s\\npassword=%%s\\n' "
                         "%s %s; }; f",
                         quote_for_shell(arena, user), quote_for_shell(arena, password)));
    if (!login_from_url(&login, arena, url))
        return;
    /* ssh keys are hidden inside. */
    int name =
        (int)(login.host[0] == '[' ? strcspn(login.host, "]") + 1 : strcspn(login.host, ":"));
    key = arena_printf(arena, "url.https://%s/.insteadOf", login.host);
    set_git(builder, key, arena_printf(arena, "git@%.*s:", name, login.host));
    set_git(builder, key, arena_printf(arena, "ssh://git@%.*s/", name, login.host));
    set_git(builder, key, arena_printf(arena, "ssh://git@%.*s:22/", name, login.host));
}

/* Returns the placeholder that gh will use, or NULL. */
static const char *set_gh(struct builder *builder)
{
    const char *first = NULL;

    for (size_t i = 0; i < COUNT_OF(gh_variables); i++) {
        const char *name = gh_variables[i];
        const char *text = masks_answer(builder, VALUE_GH, name);
        if (text)
            builder_set(builder, name, text);
        else if (credentials_masks_variable(builder->policy, name))
            text = builder_passed(builder, name);
        else if (builder->policy->auth_gh.on)
            builder_unset(builder, name);
        first = first ? first : text;
    }
    return first;
}

void masks_set_logins(struct builder *builder)
{
    const char *token = set_gh(builder);

    if (token && builder->policy->auth_git.on && !has_login(builder, GITHUB))
        give_to_git(builder, GITHUB, "x-access-token", token);
    /* The last setting wins, and the first login is to. */
    for (size_t i = builder->masking->logins.count; i-- > 0;) {
        const struct git_login *login = &builder->masking->logins.items[i];
        const char *text = masks_answer(builder, VALUE_GIT, login->url);
        if (text)
            give_to_git(builder, login->url, login->user ? login->user : text,
                        login->user ? text : login->password);
    }
}
