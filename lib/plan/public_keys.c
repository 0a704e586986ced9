/* ~/.ssh and ~/.gnupg are hidden, but for what ssh and gpg need to know hosts and check signatures.
 */
#include "lib/base/path.h"
#include "lib/plan/parts.h"
#include "lib/plan/stores.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

#define REASON "it is public"
#define KEYBOX_FOLDER "public-keys.d"

enum {
    SIZE_LIMIT = 16 << 20
};

static const char *const public_names[] = {
    "config",          "*.conf",      "config.d",    "conf.d",     "known_hosts*", "*.pub",
    "allowed_signers", "pubring.kbx", "pubring.gpg", "pubring.db", "trustdb.gpg",
};

bool public_keys_has_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(public_names); i++)
        if (fnmatch(public_names[i], name, 0) == 0)
            return true;
    return false;
}

/* It has a tier of its own, so that what shows here lifts no denial of policy's. */
void public_keys_hide(struct builder *builder, const char *path, const char *reason)
{
    const char *real = builder_restrict(
        builder,
        (struct rule){.kind = RULE_HIDE, .path = path, .reason = reason, .tier = TIER_HARNESS});

    if (real && builder_folder(builder, real))
        builder_first_time(builder, &builder->public_folders, real);
}

static void show_link(struct builder *builder, const char *path)
{
    struct resolved found;

    if (builder_try_resolve(builder, &found, path) && found.links.count)
        builder_add(builder, (struct rule){.kind = RULE_LINK,
                                           .path = path,
                                           .reason = REASON,
                                           .text = found.links.items[0].target,
                                           .spared = ~tier_bit(TIER_HARNESS)});
}

/* A name can mislead, so a file that holds a private key never shows. */
static bool show_file(struct builder *builder, const char *path)
{
    const char *name = path_name(path);
    bool is_keyring = strstr(name, "pubring.") || !strcmp(name, "trustdb.gpg");
    const char *text = is_keyring ? "" : builder_read(builder, path, SIZE_LIMIT, NULL);

    if (!text || strstr(text, "PRIVATE KEY") || strstr(text, "PuTTY-User-Key-File") ||
        strcasestr(text, "sshpass") || strcasestr(text, "\npassphrase") ||
        !strncmp(text, "passphrase", strlen("passphrase")))
        return false;
    builder_add(builder, (struct rule){.kind = RULE_READ,
                                       .path = path,
                                       .reason = REASON,
                                       .spared = ~tier_bit(TIER_HARNESS)});
    /* gpg brings this one up to date before it verifies, and stops if it cannot. */
    if (!strcmp(name, "trustdb.gpg"))
        builder_add(builder, (struct rule){.kind = RULE_COPY, .path = path, .text = ""});
    if (!is_keyring && !strstr(name, ".pub") && !strstr(name, "known_hosts"))
        VEC_PUSH(builder->arena, &builder->mixed_files, path);
    return is_keyring;
}

/* `whole` is for a folder of ssh's settings, whose files have any name. */
static void show_in(struct builder *builder, const char *folder, bool whole)
{
    const struct listing *listing = builder_entries(builder, folder);
    bool has_keyring = false;

    VEC_EACH (entry, &listing->entries) {
        const char *path = path_join(builder->arena, folder, entry->name);
        bool is_public = whole || public_keys_has_name(entry->name);
        if (entry->type == DT_DIR && !whole && (is_public || !strcmp(entry->name, KEYBOX_FOLDER)))
            show_in(builder, path, is_public);
        else if (entry->type == DT_LNK && is_public)
            show_link(builder, path);
        else if (entry->type == DT_REG && is_public)
            has_keyring |= show_file(builder, path);
    }
    /* gpg makes lock files beside a keyring even to read it. */
    if (has_keyring && !builder->private_home)
        builder_add(builder,
                    (struct rule){.kind = RULE_LAYER,
                                  .path = folder,
                                  .reason = "gpg's own files go to a layer of the sandbox's",
                                  .text = builder->layers});
}

void public_keys_show(struct builder *builder)
{
    VEC_EACH (folder, &builder->public_folders)
        if (!default_deny_covers(builder, *folder) ||
            !(builder->policy->user_files_hidden.on || builder->policy->reads_need_grant.on))
            show_in(builder, *folder, false);
}
