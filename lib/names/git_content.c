#include "lib/names/git_content.h"

#include "lib/base/map.h"
#include "lib/git/config.h"
#include "lib/host/percent.h"
#include "lib/names/routes.h"

#include <ctype.h>
#include <string.h>

/* Only a sandbox has this folder. The shell reaches the exit before any other part of the line. */
#define INSIDE_ONLY                                                                              \
    "exec test -d /dev/.sbxsh || { echo sbxsh: this line runs only in the sandbox >&2; exit 1; " \
    "}; "

enum value {
    ANY,
    ADDRESS, /* of a repository: no helper program, and nothing that reads as an option */
    NEVER,
    WORD,     /* no path and no URL */
    BUILT_IN, /* no "!command" */
    FALSE_ONLY,
    MODULE_TREE,
    LFS_FILTER,
};

/*
 * Keys under any subsection; the first row that has a key counts. None names a program, a file of
 * settings or a place to write.
 */
static const struct {
    const char *section;
    const char *keys; /* each between spaces; NULL for all */
    enum value value;
} harmless[] = {
    {"user", NULL, ANY},
    {"author", NULL, ANY},
    {"committer", NULL, ANY},
    {"advice", NULL, ANY},
    {"color", NULL, ANY},
    {"column", NULL, ANY},
    {"feature", NULL, ANY},
    {"index", NULL, ANY},
    {"pack", NULL, ANY},
    {"rerere", NULL, ANY},
    {"status", NULL, ANY},
    {"am", NULL, ANY},
    {"apply", NULL, ANY},
    {"blame", NULL, ANY},
    {"grep", NULL, ANY},
    {"i18n", NULL, ANY},
    {"notes", NULL, ANY},
    {"stash", NULL, ANY},
    {"worktree", NULL, ANY},
    {"branch", " remote pushremote ", ADDRESS},
    {"branch", " mergeoptions ", NEVER}, /* -s names a program */
    {"branch", NULL, ANY},
    {"remote", " url pushurl pushdefault ", ADDRESS},
    {"remote",
     " fetch push mirror tagopt prune prunetags promisor partialclonefilter followremotehead"
     " skipdefaultupdate skipfetchall gh-resolved ",
     ANY},
    {"submodule", " url ", ADDRESS},
    {"submodule", " update ", BUILT_IN},
    {"submodule", " recurse ", FALSE_ONLY}, /* else a pull outside runs a nested tree's hooks */
    {"submodule", " active path branch ignore shallow fetchjobs fetchrecursesubmodules ", ANY},
    {"core",
     " repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks"
     " sparsecheckout sparsecheckoutcone autocrlf eol safecrlf quotepath whitespace abbrev"
     " compression commentchar untrackedcache splitindex preloadindex commitgraph multipackindex"
     " longpaths trustctime checkstat sharedrepository excludesfile ",
     ANY},
    {"core", " fsmonitor usebuiltinfsmonitor ", FALSE_ONLY},
    {"core", " worktree ", MODULE_TREE},
    {"extensions", " objectformat compatobjectformat refstorage worktreeconfig relativeworktrees ",
     WORD},
    {"extensions", " partialclone ", ADDRESS},
    {"init", " defaultbranch ", ANY},
    {"checkout", " defaultremote guess workers ", ANY},
    {"commit", " gpgsign verbose cleanup status ", ANY},
    {"tag", " gpgsign sort forcesignannotated ", ANY},
    {"log", " date decorate follow abbrevcommit excludedecoration mailmap ", ANY},
    {"diff", " algorithm renames renamelimit context colormoved mnemonicprefix noprefix submodule ",
     ANY},
    {"merge", " ff conflictstyle log renames renamelimit autostash ", ANY},
    {"rebase", " autosquash autostash updaterefs ", ANY},
    {"pull", " rebase ff ", ANY},
    {"push", " default autosetupremote followtags ", ANY},
    {"fetch", " prune prunetags parallel recursesubmodules writecommitgraph ", ANY},
    {"receive", " denynonfastforwards denydeletes ", ANY},
    {"gc", " auto autodetach autopacklimit pruneexpire reflogexpire reflogexpireunreachable ", ANY},
    {"maintenance", " auto autodetach strategy ", ANY},
    {"protocol", " version ", ANY},
    {"http", " postbuffer version lowspeedlimit lowspeedtime ", ANY},
    {"lfs", " repositoryformatversion access locksverify fetchinclude fetchexclude ", ANY},
    {"filter", " clean smudge process required ", LFS_FILTER},
};

static const char *const lfs_values[] = {
    "git-lfs clean -- %f",    "git-lfs smudge -- %f",          "git-lfs smudge --skip -- %f",
    "git-lfs filter-process", "git-lfs filter-process --skip", "true",
};

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* git decodes "%XX" in a URL, and ssh may come back to this machine. */
static bool may_reach_private_files(struct arena *arena, const char *address)
{
    if (after(address, "https://") || after(address, "http://"))
        return false;
    return !route_is_safe(address, NULL) ||
           !route_is_safe(percent_decode(arena, address, &(size_t){strlen(address)}), NULL);
}

/* git reads escapes in a line that starts with a quote, but never writes one here. */
bool git_paths_harm(struct arena *arena, const char *text)
{
    char *rest = arena_strdup(arena, text);

    if (strchr(text, '\\') && (text[0] == '"' || strstr(text, "\n\"")))
        return true;
    for (const char *path; (path = strsep(&rest, "\r\n\""));)
        if (!route_is_safe(path, NULL))
            return true;
    return false;
}

/* For "NAME::..." and for a scheme that it does not know, git runs git-remote-NAME. */
static bool is_address(struct arena *arena, const char *value)
{
    static const char *const schemes[] = {"https://", "http://", "ssh://",
                                          "git://",   "file://", "git+ssh://"};
    const char *end = value;

    if (may_reach_private_files(arena, value))
        return false;
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (after(value, schemes[i]))
            return true;
    while (isalnum((unsigned char)*end) || (*end && strchr("+-._", *end)))
        end++;
    return value[0] != '-' && !after(end, "::") && !after(end, "://");
}

/* A submodule's git directory names its work tree as "../../../PATH". */
static bool is_module_tree(const char *value, struct git_module module)
{
    size_t climbed = 0;

    if (module.tree && !strcmp(value, module.tree))
        return true;
    for (const char *rest; (rest = after(value, "../")); value = rest)
        climbed++;
    return module.depth && climbed == module.depth && value[0] && value[0] != '/' &&
           !strstr(value, "..");
}

static bool value_is_harmless(struct arena *arena, const struct git_setting *setting,
                              enum value value, struct git_module module)
{
    switch (value) {
    case ANY:
        return true;
    case ADDRESS:
        return is_address(arena, setting->value);
    case WORD:
        return !strpbrk(setting->value, ":/");
    case NEVER:
        return false;
    case BUILT_IN:
        return setting->value[0] != '!';
    case FALSE_ONLY:
        return !strcmp(setting->value, "false");
    case MODULE_TREE:
        return route_is_safe(setting->value, NULL) && is_module_tree(setting->value, module);
    case LFS_FILTER:
        break;
    }
    return !strcmp(setting->subsection, "lfs") &&
           string_list_has(&(string_list){(const char **)lfs_values, COUNT_OF(lfs_values), 0},
                           setting->value);
}

static bool has_word(const char *words, const char *word)
{
    size_t length = strlen(word);

    for (const char *at = words; (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static bool is_harmless(struct arena *arena, const struct git_setting *setting,
                        struct git_module module)
{
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        if (!strcmp(setting->section, harmless[i].section) &&
            (!harmless[i].keys || has_word(harmless[i].keys, setting->key)))
            /* A remote with no URL has its name for one. */
            return setting->subsection[0] != '-' &&
                   (strcmp(setting->section, "remote") != 0 ||
                    is_address(arena, setting->subsection)) &&
                   value_is_harmless(arena, setting, harmless[i].value, module);
    return false;
}

static git_settings harmful_settings(struct arena *arena, const char *text,
                                     struct git_module module)
{
    git_settings all = git_config_parse(arena, text);
    git_settings harmful = {0};

    VEC_EACH (setting, &all)
        if (!is_harmless(arena, setting, module))
            VEC_PUSH(arena, &harmful, *setting);
    return harmful;
}

/* git renames a branch or a remote with its whole section, so those names are not compared. */
static bool is_same(const struct git_setting *one, const struct git_setting *other)
{
    return !strcmp(one->section, other->section) && !strcmp(one->key, other->key) &&
           !strcmp(one->value, other->value) &&
           (!strcmp(one->subsection, other->subsection) || !strcmp(one->section, "branch") ||
            !strcmp(one->section, "remote"));
}

/* To drop these only makes git do less. Others may be what keeps git from running something. */
static bool may_go(const struct git_setting *setting)
{
    return !strcmp(setting->section, "branch") || !strcmp(setting->section, "remote") ||
           !strcmp(setting->section, "submodule");
}

static const char *spell(struct arena *arena, const struct git_setting *setting)
{
    return arena_printf(arena, "%.40s.%.100s%s%.40s", setting->section, setting->subsection,
                        setting->subsection[0] ? "." : "", setting->key);
}

/* The last value of a key counts, so the order of what is not harmless must stay too. */
const char *git_config_harm(struct arena *arena, const char *before, const char *text,
                            struct git_module module)
{
    git_settings old = harmful_settings(arena, before, module);
    git_settings new = harmful_settings(arena, text, module);
    size_t kept = 0;
    const struct git_setting *gone = NULL;

    VEC_EACH (setting, &old)
        if (kept < new.count && is_same(setting, &new.items[kept]))
            kept++;
        else if (!gone && !may_go(setting))
            gone = setting;
    return gone ? spell(arena, gone) : kept < new.count ? spell(arena, &new.items[kept]) : NULL;
}

/* Where the command starts in a line "exec COMMAND" or "x COMMAND"; else NULL. */
static const char *exec_command(const char *line)
{
    line += strspn(line, " \t");
    line = after(line, "exec") ?: after(line, "x");
    return line ? line + strspn(line, " \t") : NULL;
}

const char *git_todo_disarm(struct arena *arena, const char *before, const char *text)
{
    struct map old_lines = {0};
    char *old = arena_strdup(arena, before);
    size_t lines = 1;

    for (const char *line; (line = strsep(&old, "\n"));)
        map_put(&old_lines, arena, line, line);
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        lines++;
    char *disarmed = arena_alloc(arena, strlen(text) + lines * sizeof(INSIDE_ONLY) + 1);
    char *end = disarmed;
    char *rest = arena_strdup(arena, text);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *command = exec_command(line);
        if (command && !after(line, INSIDE_ONLY) && !map_get(&old_lines, line))
            end = stpcpy(stpcpy(end, INSIDE_ONLY), command);
        else
            end = stpcpy(end, line);
        end = stpcpy(end, rest ? "\n" : "");
    }
    return disarmed;
}

/* git runs "git-merge-STRATEGY", and with a slash that is a path from the work tree. */
bool git_strategy_harms(struct arena *arena, const char *text, bool is_config)
{
    git_settings settings = git_config_parse(arena, is_config ? text : "");

    VEC_EACH (setting, &settings)
        if (!strcmp(setting->key, "strategy") && strchr(setting->value, '/'))
            return true;
    return !is_config && strchr(text, '/');
}

/* Its releases differ in the message, and in whether echo or printf shows it. */
bool git_hook_is_lfs(struct arena *arena, const char *name, const char *text)
{
    const char *start = after(text, "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { ");
    const char *message = !start ? NULL
                                 : after(start, "echo >&2 \"")
                                       ?: after(start, "printf >&2 \"\\n%s\\n\\n\" \"");

    if (!message)
        return false;
    const char *end = message + strcspn(message, "\"$`\n");
    return end[-1] != '\\' &&
           !strcmp(end, arena_printf(arena, "\"; exit 2; }\ngit lfs %s \"$@\"\n", name));
}
