#include "lib/ssh/login_settings.h"

#include "lib/base/io.h"
#include "lib/daemon/forwarding.h"

#include <fcntl.h>
#include <string.h>

#define COPY_MARK "#sbxsh "

static const char *const keywords[LOGIN_SETTINGS] = {
    [LOGIN_FORCE_COMMAND] = "ForceCommand",
    [LOGIN_KEYS_FILE] = "AuthorizedKeysFile",
    [LOGIN_KEYS_COMMAND] = "AuthorizedKeysCommand",
    [LOGIN_AUTHORITIES] = "TrustedUserCAKeys",
    [LOGIN_PRINCIPALS_FILE] = "AuthorizedPrincipalsFile",
    [LOGIN_PRINCIPALS_COMMAND] = "AuthorizedPrincipalsCommand",
};

struct login_settings login_settings_read(struct arena *arena, const char *user,
                                          const string_list *groups)
{
    const char *drop_in = sshd_drop_in(arena, user);
    const char *own = io_read_file(arena, AT_FDCWD, drop_in, 1 << 20, NULL);
    struct sshd_config config = sshd_config_read(arena, SSHD_CONFIG);
    struct login_settings settings = {.keys_exposed = !own || strstr(own, "ExposeAuthInfo yes")};
    struct sshd_config copy = {0};

    if (config.incomplete && own)
        sshd_config_add_marked(&copy, arena, drop_in, own, COPY_MARK);
    for (enum login_setting each = 0; each < LOGIN_SETTINGS; each++) {
        settings.of[each] = sshd_config_find(&copy, arena, keywords[each], user, groups, "");
        if (!settings.of[each].lines.count)
            settings.of[each] =
                sshd_config_find(&config, arena, keywords[each], user, groups, SSHD_DROP_IN_START);
    }
    return settings;
}

const char *login_settings_copy(struct arena *arena, const struct login_settings *settings)
{
    const char *always = "";
    const char *maybe = "";

    for (const struct sshd_setting *setting = settings->of; setting < settings->of + LOGIN_SETTINGS;
         setting++)
        for (size_t i = 0; i < setting->lines.count; i++) {
            const struct sshd_line *line = setting->lines.items[i];
            const char **part =
                setting->certain && i + 1 == setting->lines.count ? &always : &maybe;
            *part = arena_printf(arena, "%s" COPY_MARK "%s %s\n", *part, line->keyword, line->text);
        }
    if (*maybe)
        maybe = arena_printf(arena, COPY_MARK "Match Address some\n%s", maybe);
    return *always || *maybe
               ? arena_printf(
                     arena,
                     "# For sbxsh, should the account be unable to read sshd's other files:\n%s%s",
                     always, maybe)
               : "";
}
