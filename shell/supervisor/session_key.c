#include "shell/supervisor/session_key.h"

#include "lib/base/digest.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/policy/encoding.h"
#include "lib/session/address.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEY_DIGITS = 32
};

/* One caller's value must not decide the policy of another's processes. */
static const struct {
    const char *name;
    const char *usual; /* below the home: the folder that the variable stands for while unset */
    bool standalone;   /* it means nothing to an enrolled account */
} choosing_variables[] = {
    {"HOME", NULL, true},
    {"XDG_CONFIG_HOME", ".config", false},
    {"CLAUDE_CONFIG_DIR", ".claude", false},
    {"COPILOT_HOME", ".copilot", false},
    {"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB", NULL, false},
    {"HTTP_PROXY", NULL, true},
    {"http_proxy", NULL, true},
    {"HTTPS_PROXY", NULL, true},
    {"https_proxy", NULL, true},
    {"NO_PROXY", NULL, true},
    {"no_proxy", NULL, true},
};

static void add_variables(struct digest *digest, struct arena *arena, const string_list *variables,
                          bool enrolled)
{
    const char *home = variables_get(variables, "HOME");

    for (size_t i = 0; i < COUNT_OF(choosing_variables); i++) {
        const char *value = variables_get(variables, choosing_variables[i].name);
        const char *usual = choosing_variables[i].usual;
        if (!value || (enrolled && choosing_variables[i].standalone) ||
            (usual && home && !strcmp(value, path_join(arena, home, usual))))
            continue;
        digest_value(digest, i);
        digest_text(digest, value);
    }
}

/* Each is a path from `folder`, or settings as text. */
static void add_arguments(struct digest *digest, struct arena *arena, const char *folder,
                          const string_list *arguments, bool may_be_text)
{
    digest_value(digest, arguments->count);
    VEC_EACH (argument, arguments) {
        bool is_text = may_be_text && (*argument)[strspn(*argument, " \t\r\n")] == '{';
        digest_text(digest, is_text ? *argument : path_join(arena, folder, *argument));
    }
}

static const char *key_of_options(struct arena *arena, const struct policy_sources *sources,
                                  bool enrolled)
{
    struct digest digest;

    digest_start(&digest);
    digest_value(&digest, enrolled);
    digest_text(&digest, sources->setting_sources);
    add_arguments(&digest, arena, sources->folder, &sources->settings, true);
    add_arguments(&digest, arena, sources->folder, &sources->untrusted_settings, true);
    add_arguments(&digest, arena, sources->folder, &sources->added_dirs, false);
    add_variables(&digest, arena, &sources->environment, enrolled);
    return digest_name(&digest, arena, KEY_DIGITS);
}

static void add_inode(struct digest *digest, const char *path)
{
    struct stat info = {0};

    stat(path, &info);
    digest_value(digest, info.st_dev);
    digest_value(digest, info.st_ino);
}

/* To read the link costs the kernel less than to follow it. */
static void add_namespace(struct digest *digest, const char *link)
{
    char name[64];
    ssize_t length = readlink(link, name, sizeof(name));

    digest_bytes(digest, name, length > 0 ? (size_t)length : 0);
}

static const char *key_of_process(struct arena *arena, const struct caller *caller, bool enrolled)
{
    int room = getgroups(0, NULL);
    gid_t *groups = arena_alloc(arena, (size_t)(MAX(room, 0) + 1) * sizeof(*groups));
    int count = getgroups(room, groups);
    int confinement[] = {prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0), prctl(PR_GET_SECCOMP)};
    struct digest digest;

    count = MAX(count, 0);
    groups[count] = caller->gid;
    digest_start(&digest);
    digest_bytes(&digest, groups, (size_t)(count + 1) * sizeof(*groups));
    digest_value(&digest, confinement);
    digest_text(&digest, caller->self);
    add_inode(&digest, "/");
    add_namespace(&digest, "/proc/self/ns/mnt");
    add_namespace(&digest, "/proc/self/ns/user");
    /* The daemon's proxies dial from its own network. */
    if (!enrolled)
        add_namespace(&digest, "/proc/self/ns/net");
    return digest_name(&digest, arena, KEY_DIGITS);
}

static const char *key_of_texts(struct arena *arena, const char *const *texts, size_t count)
{
    struct digest digest;

    digest_start(&digest);
    for (size_t i = 0; i < count; i++)
        digest_text(&digest, texts[i]);
    return digest_name(&digest, arena, KEY_DIGITS);
}

struct session_key key_make(struct arena *arena, const struct policy_sources *sources,
                            const struct caller *caller, bool enrolled, const char *unit)
{
    struct session_key key = {.options = key_of_options(arena, sources, enrolled),
                              .process = key_of_process(arena, caller, enrolled)};
    const char *wanted = sources->workspace ? path_join(arena, sources->folder, sources->workspace)
                                            : sources->folder;
    const char *parts[] = {key.options, key.process, wanted, unit};

    key.alias = key_of_texts(arena, parts, COUNT_OF(parts));
    return key;
}

/*
 * A session has one policy at a time. A project inside the workspace whose settings count only for
 * calls from there needs its own, or a call from elsewhere would lift its denials.
 */
static bool is_inner_project(struct arena *arena, const char *file,
                             const struct policy_sources *sources, const struct policy *policy,
                             const char *workspace)
{
    if (fnmatch("/*/.claude/settings*.json", file, 0) != 0)
        return false;
    const char *project = path_parent(arena, path_parent(arena, file));
    const char *home = policy->home ?: variables_get(&sources->environment, "HOME");
    const char *asked = path_join(arena, sources->folder, sources->workspace ?: "");

    return !path_within(workspace, project) && strcmp(project, home ?: "") != 0 &&
           (path_within(sources->folder, project) || path_within(asked, project));
}

const char *key_of_place(struct arena *arena, const struct session_key *key,
                         const struct policy_sources *sources, const struct policy *policy,
                         const char *workspace)
{
    string_list parts = {0};

    VEC_PUSH(arena, &parts, key->options);
    VEC_PUSH(arena, &parts, workspace);
    VEC_EACH (file, &policy->files)
        if (is_inner_project(arena, *file, sources, policy, workspace))
            VEC_PUSH(arena, &parts, *file);
    return arena_strndup(arena, key_of_texts(arena, parts.items, parts.count), PLACE_DIGITS);
}

const char *key_of_socket(struct arena *arena, const struct session_key *key, const char *unit)
{
    return key_of_texts(arena, (const char *[]){key->process, unit}, 2);
}

const char *key_of_release(struct arena *arena, const char *path)
{
    struct stat info = {0};

    stat(path, &info);
    return arena_printf(arena, "%lu.%lu.%ld.%ld", (unsigned long)info.st_dev,
                        (unsigned long)info.st_ino, (long)info.st_mtim.tv_sec,
                        info.st_mtim.tv_nsec);
}

const char *key_of_rules(struct arena *arena, const struct policy *policy)
{
    struct policy rules = *policy;

    rules.allowed_domains.count = rules.denied_domains.count = rules.denial_reasons.count = 0;
    rules.files.count = rules.remarks.count = rules.added_dirs.count = 0;
    rules.unlisted_remedy = "";
    const char *text = policy_encode(arena, &rules, POLICY_WITHOUT_SOURCES);
    return key_of_texts(arena, &text, 1);
}
