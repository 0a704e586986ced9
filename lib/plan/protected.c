#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/plan/git_repository.h"
#include "lib/plan/known_names.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"
#include "lib/policy/load.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define STARTUP "it is protected, as a shell outside would run it"
#define TOOL "it is protected, as a tool outside takes commands from it"
#define LOGIN "it is protected, as a login would act on it"
#define OURS "it is protected, as it is part of sbxsh or its policy"
#define BARE "it is protected, as git could take its folder for a bare repository"

/* In a project's folder. A tool looks for those marked `upward` in the folders above it too. */
static const struct {
    const char *name;
    const char *reason;
    bool upward;
} project_names[] = {
    {".bashrc", STARTUP, false},  {".bash_profile", STARTUP, false}, {".profile", STARTUP, false},
    {".zshrc", STARTUP, false},   {".zprofile", STARTUP, false},     {".gitconfig", TOOL, false},
    {".gitmodules", TOOL, false}, {".ripgreprc", TOOL, false},       {".vscode", TOOL, false},
    {".idea", TOOL, false},       {".mcp.json", TOOL, true},         {".codex", TOOL, true},
};

/* In a project's .claude. */
static const char *const claude_names[] = {
    "settings.json", "settings.local.json", "scheduled_tasks.json", "skills", "agents", "commands",
    "hooks",         "workflows",
};

/* bash reads only the first of its three login files, so a stand-in must hand on to the next. */
#define HAND_ON(file) "if [ -r ~/" file " ]; then . ~/" file "; fi\n"

/* In the home folder, where programs outside read whatever stands in: `text`, or else a folder. */
static const struct {
    const char *name;
    const char *reason;
    const char *text;
} home_names[] = {
    {".bash_profile", STARTUP, HAND_ON(".bash_login")},
    {".bash_login", STARTUP, HAND_ON(".profile")},
    {".profile", STARTUP, ""},
    {".bashrc", STARTUP, ""},
    {".bash_aliases", STARTUP, ""},
    {".bash_logout", STARTUP, ""},
    {".zshenv", STARTUP, ""},
    {".zprofile", STARTUP, ""},
    {".zshrc", STARTUP, ""},
    {".zlogin", STARTUP, ""},
    {".gitconfig", TOOL, ""},
    {".config/git", TOOL, NULL},
    {".claude", TOOL, NULL},
    {".claude.json", TOOL, "{}\n"},
    {".codex", TOOL, NULL},
    {".copilot", TOOL, NULL},
    {".ssh", LOGIN, NULL},
    {".pam_environment", LOGIN, ""},
    {".forward", LOGIN, ""},
    {".config/systemd", LOGIN, NULL},
    {".local/share/systemd", LOGIN, NULL},
    {".config/environment.d", LOGIN, NULL},
    {".config/autostart", LOGIN, NULL},
    {".config/sbxsh", OURS, NULL},
};

/* Which absent names of a folder get a placeholder. */
enum reach {
    HOLD_NONE,
    HOLD_UPWARD,
    HOLD_ALL
};

const char *protected_name(size_t index)
{
    if (index < COUNT_OF(project_names))
        return project_names[index].name;
    index -= COUNT_OF(project_names);
    return index < COUNT_OF(home_names) ? home_names[index].name : NULL;
}

/* Beside claude_names, in the folder that a variable gives a harness. */
static const char *const harness_names[] = {
    ".claude.json", "plugins",     "shell-snapshots", "session-env", "shell_snapshots",
    "config.toml",  "config.json", "mcp-config.json", "hooks.json",  "environments.toml",
};

/*
 * A harness keeps worktrees in its own folder. If nothing else in it is granted, a seal protects it
 * as well, and leaves those writable.
 */
static enum rule_kind protection_for(struct builder *builder, const char *path)
{
    enum rule_kind kind = RULE_RO_FORCED;
    const char *folder = NULL;

    VEC_EACH (grant, &builder->grants)
        if (!folder && grant_writes(grant) && strstr(grant->found.path, "worktree"))
            folder = resolve_folder(builder->arena, path);
    VEC_EACH (grant, &builder->grants) {
        if (!folder || !grant_writes(grant) || !path_within(grant->found.path, folder))
            continue;
        if (!harness_folder_has_worktree(folder, grant->found.path))
            return RULE_RO_FORCED;
        kind = RULE_RO;
    }
    return kind;
}

static void reserve(struct builder *builder, const char *path, const char *reason,
                    struct placeholder placeholder)
{
    builder_restrict(builder, (struct rule){.kind = protection_for(builder, path),
                                            .path = path,
                                            .reason = reason,
                                            .placeholder = placeholder});
}

static void reserve_each(struct builder *builder, const char *folder, const char *const *names,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        builder_reserve(builder, path_join(builder->arena, folder, names[i]), TOOL,
                        (struct placeholder){PLACEHOLDER_SOCKET, NULL});
}

static bool is_claude_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(claude_names); i++)
        if (!strcmp(name, claude_names[i]))
            return true;
    return false;
}

/*
 * .claude is read-only as a whole, but for the other folders that it has, such as worktrees. So
 * its names need no placeholders, and the harness outside can save them while a command runs.
 */
static void protect_claude(struct builder *builder, const char *folder, bool hold)
{
    /* git clean spares a folder that holds an ignored file. */
    const struct placeholder empty = {PLACEHOLDER_FOLDER, "/.gitignore\n"};
    struct rule rule = {
        .kind = RULE_RO, .path = path_join(builder->arena, folder, ".claude"), .reason = TOOL};

    if (hold)
        rule.placeholder = empty;
    const char *claude = builder_restrict(builder, rule);
    if (!claude || !io_look(AT_FDCWD, claude, &(struct stat){0}, 0))
        return;
    reserve_each(builder, claude, claude_names, COUNT_OF(claude_names));
    /* The user's own .claude has no more than a seal while a worktree in it is granted. */
    string_list folders = protection_for(builder, claude) == RULE_RO
                              ? (string_list){0}
                              : builder_list(builder, claude, DT_DIR);
    VEC_EACH (path, &folders)
        if (!is_claude_name(path_name(*path)) && strcmp(claude, rule.path) == 0)
            builder_add(builder,
                        (struct rule){.kind = RULE_LIFT_RO, .path = *path, .reason = TOOL});
    /* The harness's worktrees lie one deeper than repositories are looked for by default. */
    if (hold && builder->policy->protect_depth.value > 0)
        nested_protect(builder, path_join(builder->arena, claude, "worktrees"), 1);
}

/* npm would pack an empty file, and passes over a socket. git warns of one for .gitmodules. */
static enum placeholder_kind stand_in(const char *name, bool is_package)
{
    return is_package && strcmp(name, ".gitmodules") != 0 ? PLACEHOLDER_PLAIN_SOCKET
                                                          : PLACEHOLDER_SOCKET;
}

static void protect_names(struct builder *builder, const char *folder, enum reach reach)
{
    bool is_package =
        reach != HOLD_NONE && access(path_join(builder->arena, folder, "package.json"), F_OK) == 0;

    for (size_t i = 0; i < COUNT_OF(project_names); i++) {
        bool hold = reach == HOLD_ALL || (reach == HOLD_UPWARD && project_names[i].upward);
        reserve(builder, path_join(builder->arena, folder, project_names[i].name),
                project_names[i].reason,
                (struct placeholder){
                    hold ? stand_in(project_names[i].name, is_package) : PLACEHOLDER_NONE, NULL});
    }
    protect_claude(builder, folder, reach != HOLD_NONE);
}

/* Whether a folder holds anything but placeholders. */
static bool has_content(int parent, const char *name)
{
    AUTO_CLOSEDIR DIR *dir = io_opendir(parent, name, O_NOFOLLOW);
    struct stat info;

    if (!dir)
        return true;
    for (struct dirent *entry; (entry = io_next_entry(dir));)
        if (io_look(dirfd(dir), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) &&
            (!placeholder_marked(&info) ||
             (S_ISDIR(info.st_mode) && has_content(dirfd(dir), entry->d_name))))
            return true;
    return false;
}

/* The names of a bare repository are common words, so they get no placeholder. */
static void protect_bare_markers(struct builder *builder, const char *folder)
{
    const char *config = path_join(builder->arena, folder, "config");
    bool has_head = builder_protect(builder, path_join(builder->arena, folder, "HEAD"), BARE);
    struct stat info;

    if (!git_is_directory(AT_FDCWD, folder))
        VEC_PUSH(builder->arena, &builder->plan->bare_checks, folder);
    else if (builder->policy->allow_git_config.on)
        return;
    if (has_head || (io_look(AT_FDCWD, config, &info, 0) && S_ISREG(info.st_mode)))
        builder_protect(builder, config, BARE);
    if (has_head)
        builder_protect(builder, path_join(builder->arena, folder, "hooks"), BARE);
}

void protected_add_existing(struct builder *builder, const char *folder)
{
    protect_names(builder, folder, HOLD_NONE);
}

/* The folders above matter where they are writable too, or a protected name may lead to ours. */
static void protect_above(struct builder *builder, const char *folder)
{
    while (folder[1]) {
        bool dotted = path_name(folder)[0] == '.';
        folder = path_parent(builder->arena, folder);
        bool is_repository = git_protect(builder, folder);
        if (grants_cover(builder, folder))
            protect_names(builder, folder, HOLD_UPWARD);
        else if (dotted || is_repository)
            protect_names(builder, folder, HOLD_NONE);
    }
}

static void protect_project(struct builder *builder, const char *folder)
{
    /* An empty folder stays empty, so that "git clone URL ." works in it. */
    bool hold = has_content(AT_FDCWD, folder) && !strstr(folder, "/.git/") &&
                !git_is_directory(AT_FDCWD, folder);

    git_protect(builder, folder);
    protect_names(builder, folder, hold ? HOLD_ALL : HOLD_NONE);
    if (strcmp(path_name(folder), ".git") != 0)
        protect_bare_markers(builder, folder);
    protect_above(builder, folder);
}

/* Where a harness's variable names the workspace or a folder such as "/", only its names count. */
static void protect_moved(struct builder *builder, const char *path)
{
    const char *real = resolve_folder(builder->arena, path);

    /* A login account has no harness outside, and this is where its presets put one. */
    if (builder->policy->login_account && strstr(path, PRESETS_STATE))
        return;
    if (real && (workspace_too_wide(builder, real) || !strcmp(real, builder->anchor))) {
        reserve_each(builder, real, claude_names, COUNT_OF(claude_names));
        reserve_each(builder, real, harness_names, COUNT_OF(harness_names));
    } else {
        reserve(builder, path, TOOL, (struct placeholder){PLACEHOLDER_FOLDER, NULL});
    }
}

static void protect_home(struct builder *builder)
{
    const struct placeholder folder = {PLACEHOLDER_FOLDER, NULL};
    const char *moved[] = {builder_variable(builder, "CLAUDE_CONFIG_DIR"),
                           builder_variable(builder, "CODEX_HOME"),
                           builder_variable(builder, "COPILOT_HOME")};

    for (size_t i = 0; i < COUNT_OF(home_names); i++) {
        const char *text = home_names[i].text;
        string_list paths = builder_home_paths(builder, home_names[i].name);
        VEC_EACH (path, &paths)
            reserve(builder, *path, home_names[i].reason,
                    text ? (struct placeholder){PLACEHOLDER_FILE, text} : folder);
    }
    for (size_t i = 0; i < COUNT_OF(moved); i++)
        if (moved[i] && moved[i][0] == '/')
            protect_moved(builder, moved[i]);
}

static void protect_ours(struct builder *builder)
{
    const struct caller *caller = builder->caller;

    builder_protect(builder, caller->self, OURS);
    builder_protect(builder, caller->programs, OURS);
    builder_reserve(builder, POLICY_FOLDER, OURS, (struct placeholder){PLACEHOLDER_FOLDER, NULL});
    if (builder->policy->approver.text)
        builder_reserve(builder, builder->policy->approver.text, "the approver, which runs outside",
                        (struct placeholder){PLACEHOLDER_SOCKET, NULL});
    builder_protect(builder, "/etc/claude-code", OURS);
    builder_protect(builder, "/etc/github-copilot", OURS);
    VEC_EACH (file, &builder->policy->files)
        builder_protect(builder, path_join(builder->arena, caller->folder, *file), OURS);
}

/* Their settings may grant, so no command makes them, wherever it starts. */
static void protect_trusted(struct builder *builder)
{
    struct resolved found;

    VEC_EACH (entry, &builder->policy->trusted_projects) {
        const char *rest = entry->text;
        const char *base = entries_base(builder, &rest);
        const char *folder = path_join(builder->arena, base, rest);
        if (builder_resolve(builder, &found, folder) && grants_touch(builder, found.path))
            protect_claude(builder, folder, true);
    }
}

void protected_add(struct builder *builder)
{
    const char *current = builder->caller->folder;
    bool current_done = !grants_cover(builder, current);

    protect_home(builder);
    protect_ours(builder);
    protect_trusted(builder);
    git_protect_global(builder);
    VEC_EACH (grant, &builder->grants) {
        const char *folder = grant->found.path;
        if (grant->project) {
            protect_project(builder, folder);
            nested_protect_project(builder, folder);
            current_done |= !strcmp(folder, current);
        } else if (grant_writes(grant) && strcmp(folder, builder->cache) != 0 &&
                   strcmp(folder, builder->project) != 0) {
            git_protect(builder, folder);
            if (S_ISDIR(grant->found.info.st_mode))
                protect_names(builder, folder, HOLD_NONE);
            protect_above(builder, folder);
        }
    }
    if (!current_done)
        protect_project(builder, current);
}
