/* Finds the settings of the user and of projects. */
#include "lib/base/path.h"
#include "lib/fs/account.h"
#include "lib/fs/links.h"
#include "lib/policy/loader.h"
#include "lib/policy/parse/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define LEFT_OUT "--setting-sources cannot drop an enrolled account's denials, but does drop this"

/* In this order, so that sbxsh's own file has the last word. */
static const struct user_file {
    enum dialect dialect;
    const char *folder;   /* below the home */
    const char *variable; /* moves that folder */
    const char *name;
} user_files[] = {
    {DIALECT_COPILOT, ".copilot", "COPILOT_HOME", "settings.json"},
    {DIALECT_CLAUDE, ".claude", "CLAUDE_CONFIG_DIR", "settings.json"},
    {DIALECT_SBXSH, ".config", "XDG_CONFIG_HOME", "sbxsh/" APPROVED_NAME},
    {DIALECT_SBXSH, ".config", "XDG_CONFIG_HOME", "sbxsh/policy.conf"},
};

static const char *absolute_variable(const struct loader *loader, const char *name)
{
    const char *value =
        recorder_variable(loader->sources->recorder, &loader->sources->environment, name);

    return value && value[0] == '/' ? value : NULL;
}

static const char *home_of(const struct loader *loader)
{
    const struct policy_account *account = &loader->sources->account;
    const char *home = account->enrolled ? NULL : absolute_variable(loader, "HOME");

    if (home || account->name || account->home)
        return home ? home : account->home;
    return account_home(loader->arena, geteuid());
}

static bool is_chosen(const struct loader *loader, const char *scope)
{
    const char *list = loader->sources->setting_sources;

    return !list || strstr(list, scope);
}

/* Behind a file, or in a folder that someone else keeps us out of, we have no settings. */
static bool is_absent(struct loader *loader, const char *path)
{
    struct resolved found;

    /* The same looks as policy_file_absent makes, for the record. */
    if (loader->sources->recorder &&
        recorder_stat(loader->sources->recorder, path, NULL, AT_SYMLINK_NOFOLLOW))
        recorder_stat(loader->sources->recorder, path, NULL, 0);
    errno = 0;
    if (policy_file_absent(path) || errno == ENOTDIR) {
        VEC_PUSH(loader->arena, &loader->searched, path);
        return true;
    }
    return errno == EACCES &&
           recorder_resolve(loader->sources->recorder, &found, loader->arena, path) &&
           found.state == RESOLVED_SHUT && found.info.st_uid != geteuid();
}

static bool add_if_present(struct loader *loader, struct layer layer, const char *path)
{
    /* A placeholder may go between the look and the read. */
    return is_absent(loader, path) || loader_add_file(loader, layer, path) ||
           is_absent(loader, path);
}

static struct layer user_layer(const struct user_file *file, const char *folder)
{
    struct layer layer = {.scope = SCOPE_USER, .dialect = file->dialect};

    if (file->dialect == DIALECT_CLAUDE)
        layer.folder = layer.rule_folder = folder;
    return layer;
}

bool loader_is_users_file(struct loader *loader, const char *path, struct layer *layer)
{
    const char *home = home_of(loader);

    for (size_t i = 0; i < COUNT_OF(user_files); i++) {
        const struct user_file *file = &user_files[i];
        const char *folder = absolute_variable(loader, file->variable);
        if (!folder && home)
            folder = path_join(loader->arena, home, file->folder);
        *layer = user_layer(file, folder);
        if (folder && !strcmp(path, path_join(loader->arena, folder, file->name)))
            return true;
    }
    return false;
}

const char *policy_approved_file(struct arena *arena, const struct policy_sources *sources)
{
    struct loader loader = {.sources = sources, .arena = arena};
    const char *folder = absolute_variable(&loader, "XDG_CONFIG_HOME");
    const char *home = folder ? NULL : home_of(&loader);

    if (home && *home == '/')
        folder = path_join(arena, home, ".config");
    return folder && is_chosen(&loader, "user") ? path_join(arena, folder, "sbxsh/" APPROVED_NAME)
                                                : NULL;
}

static bool add_user_file(struct loader *loader, const struct user_file *file, const char *folder)
{
    struct layer layer = user_layer(file, folder);

    if (!is_chosen(loader, "user") && loader->sources->account.enrolled)
        layer.bound_by = LEFT_OUT;
    else
        layer.only_credentials = !is_chosen(loader, "user");
    return add_if_present(loader, layer, path_join(loader->arena, folder, file->name));
}

bool loader_add_user(struct loader *loader)
{
    const char *home = home_of(loader);

    for (size_t i = 0; i < COUNT_OF(user_files); i++) {
        const struct user_file *file = &user_files[i];
        const char *usual =
            home && *home == '/' ? path_join(loader->arena, home, file->folder) : NULL;
        const char *moved = absolute_variable(loader, file->variable);
        if (moved && usual && !strcmp(moved, usual))
            moved = NULL;
        /* For an enrolled account, a variable adds a file and takes none away. */
        if (usual && (!moved || loader->sources->account.enrolled) &&
            !add_user_file(loader, file, usual))
            return false;
        if (moved && !add_user_file(loader, file, moved))
            return false;
    }
    return true;
}

/* The real path of an entry of `workspaces` or `trustedProjects`, or NULL. */
static const char *real_root(struct loader *loader, const char *home, const char *root)
{
    const char *real_home = home && *home == '/'
                                ? recorder_folder(loader->sources->recorder, loader->arena, home)
                                : NULL;
    string_list homes = {&real_home, real_home != NULL, 1};
    struct resolved found;

    if (root[0] == '~')
        root = home ? arena_printf(loader->arena, "%s%s", home, root + 1) : "";
    return root[0] == '/' &&
                   recorder_resolve(loader->sources->recorder, &found, loader->arena, root) &&
                   found.state == RESOLVED_PRESENT && S_ISDIR(found.info.st_mode) &&
                   !links_find_loose(loader->sources->recorder, loader->arena, &found, &homes)
               ? found.path
               : NULL;
}

static void add_once(struct arena *arena, string_list *folders, const char *folder)
{
    if (!string_list_has(folders, folder))
        VEC_PUSH(arena, folders, folder);
}

/*
 * `start` and each repository of ours around it, outermost first. Claude Code reads only the first
 * folder, but its commands cannot leave their settings behind with cd or git init.
 */
static void add_surroundings(struct loader *loader, string_list *folders, const char *folder,
                             bool start)
{
    struct arena *arena = loader->arena;
    struct stat info;

    if (folder[1])
        add_surroundings(loader, folders, path_parent(arena, folder), false);
    if (start || (recorder_stat(loader->sources->recorder, path_join(arena, folder, ".git"), &info,
                                AT_SYMLINK_NOFOLLOW) &&
                  info.st_uid == geteuid()))
        add_once(arena, folders, folder);
}

static string_list find_projects(struct loader *loader, const struct policy *above,
                                 const char *home)
{
    const struct policy_sources *sources = loader->sources;
    struct arena *arena = loader->arena;
    const char *asked = sources->workspace
                            ? recorder_folder(loader->sources->recorder, arena,
                                              path_join(arena, sources->folder, sources->workspace))
                            : NULL;
    const char *start = asked ? asked : sources->folder;
    string_list folders = {0};

    VEC_EACH (entry, &above->workspaces) {
        const char *root = real_root(loader, home, entry->text);
        if (root &&
            (above->enrolled || entry == above->workspaces.items || path_within(start, root)))
            add_once(arena, &folders, root);
    }
    if (asked && above->enrolled)
        add_surroundings(loader, &folders, sources->folder, true);
    add_surroundings(loader, &folders, start, true);
    return folders;
}

/* Only the folder itself is trusted: below it, a command could write settings of its own. */
static const char *distrust(struct loader *loader, const struct policy *above, const char *home,
                            const char *folder)
{
    VEC_EACH (entry, &above->trusted_projects) {
        const char *root = real_root(loader, home, entry->text);
        if (root && !strcmp(root, folder))
            return NULL;
    }
    return arena_printf(loader->arena,
                        "a project may only restrict until trustedProjects, in your own settings, "
                        "names %s",
                        folder);
}

static bool is_users_folder(struct loader *loader, const char *home, const char *claude)
{
    const char *moved =
        loader->sources->account.enrolled ? NULL : absolute_variable(loader, "CLAUDE_CONFIG_DIR");
    const char *real_home = home && *home == '/'
                                ? recorder_folder(loader->sources->recorder, loader->arena, home)
                                : NULL;

    return (moved && !strcmp(moved, claude)) ||
           (real_home && !strcmp(real_home, path_parent(loader->arena, claude)));
}

static bool add_project(struct loader *loader, const struct policy *above, const char *home,
                        const char *folder)
{
    static const struct {
        enum scope scope;
        const char *word;
        const char *name;
    } files[] = {{SCOPE_PROJECT, "project", "settings.json"},
                 {SCOPE_LOCAL, "local", "settings.local.json"}};
    const char *claude = path_join(loader->arena, folder, ".claude");

    if (is_absent(loader, claude) || is_users_folder(loader, home, claude))
        return true;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        bool chosen = is_chosen(loader, files[i].word);
        struct layer layer = {.scope = files[i].scope,
                              .folder = folder,
                              .rule_folder = folder,
                              .bound_by =
                                  chosen ? distrust(loader, above, home, folder) : LEFT_OUT};
        if ((chosen || above->enrolled) &&
            !add_if_present(loader, layer, path_join(loader->arena, claude, files[i].name)))
            return false;
    }
    return true;
}

static bool denies_files(const struct setting *setting)
{
    size_t field = setting->key->field;

    return field == offsetof(struct policy, deny_read) ||
           field == offsetof(struct policy, deny_write) ||
           field == offsetof(struct policy, denied_files);
}

/*
 * ssh starts each command in the home, and `cd` then leads anywhere. So the file denials of each
 * project count for the whole workspace. Its other settings are not meant for its neighbours, and a
 * broken file must not lock the account out.
 */
static void add_neighbour(struct loader *loader, const struct policy *above, const char *home,
                          const char *folder)
{
    size_t layers = loader->layers.count;
    size_t files = loader->files.count;
    size_t documents = loader->from_disk.count;

    if (!add_project(loader, above, home, folder)) {
        struct layer layer = {.scope = SCOPE_PROJECT};
        loader->files.count = files;
        loader->from_disk.count = documents;
        VEC_PUSH(
            loader->arena, &layer.remarks,
            (struct policy_remark){
                .origin = {.scope = SCOPE_PROJECT, .source = folder},
                .text = arena_printf(loader->arena, "has settings whose denials do not count: %s",
                                     loader->err->text),
                .urgent = true});
        VEC_PUSH(loader->arena, &loader->layers, layer);
    }
    for (; layers < loader->layers.count; layers++) {
        struct layer *layer = &loader->layers.items[layers];
        size_t kept = 0;
        if (!layer->folder)
            continue;
        VEC_EACH (setting, &layer->settings)
            if (denies_files(setting))
                layer->settings.items[kept++] = *setting;
        layer->settings.count = kept;
        layer->remarks.count = 0;
    }
}

static void add_neighbours(struct loader *loader, const struct policy *above, const char *home,
                           string_list *done)
{
    struct listings listings = {0};

    VEC_EACH (entry, &above->workspaces) {
        const char *root = real_root(loader, home, entry->text);
        if (!root)
            continue;
        const struct listing *listing = recorder_list(loader->sources->recorder, &listings, root);
        VEC_EACH (each, &listing->entries) {
            const char *folder = path_join(loader->arena, root, each->name);
            if (each->type == DT_DIR && !string_list_has(done, folder))
                add_neighbour(loader, above, home, folder);
        }
    }
    arena_free(&listings.arena);
}

bool loader_add_projects(struct loader *loader, const struct policy *above)
{
    const char *home = home_of(loader);
    string_list folders = find_projects(loader, above, home);

    VEC_EACH (folder, &folders)
        if (!add_project(loader, above, home, *folder))
            return false;
    if (above->enrolled)
        add_neighbours(loader, above, home, &folders);
    return true;
}
