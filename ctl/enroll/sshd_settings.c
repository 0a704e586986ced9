#include "ctl/enroll/sshd_settings.h"

#include "ctl/enroll/tool.h"
#include "ctl/member.h"
#include "lib/base/path.h"
#include "lib/ssh/login_settings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct setting {
    const char *keyword;
    const char *values[2]; /* without network.sshForwarding, and with it; NULL to leave it be */
    const char *reason;
} settings[] = {
    {"ForceCommand",
     {"sbxsh --from-sshd", "sbxsh --from-sshd"},
     "Else sshd serves internal-sftp itself, outside."},
    {"ExposeAuthInfo",
     {"yes", "yes"},
     "ForceCommand overrides a key's own command=, so sbxsh looks the key up and runs that."},
    {"ChrootDirectory",
     {NULL, FORWARDING_GATE},
     "This is /, once pam_sbxsh has moved sshd into the sandbox's network. Else the login fails."},
    {"PermitOpen",
     {NULL, "localhost:* 127.0.0.1:* [::1]:*"},
     "sshd would look up other names as the host does."},
    {"DisableForwarding",
     {"yes", "no"},
     "sshd forwards outside the sandbox. Some releases' DisableForwarding misses a kind."},
    {"AllowTcpForwarding", {"no", "local"}, NULL},
    {"AllowStreamLocalForwarding", {"no", "no"}, NULL},
    {"AllowAgentForwarding", {"no", "no"}, NULL},
    {"X11Forwarding", {"no", "no"}, NULL},
    {"PermitTunnel", {"no", "no"}, NULL},
    {"PermitUserRC", {"no", "no"}, "~/.ssh/rc would run before the command."},
};

static const char *copied_settings(struct arena *arena, const char *name)
{
    const struct passwd *entry = getpwnam(name);
    struct member member;

    if (!entry || !member_find(&member, arena, entry->pw_uid))
        return "";
    struct login_settings current = login_settings_read(arena, name, &member.groups);
    return login_settings_copy(arena, &current);
}

static const char *match_block(struct arena *arena, const char *criteria, bool forwards)
{
    const char *text = arena_printf(
        arena, "# Written by `sbxctl enroll`, and removed by `sbxctl unenroll`.\nMatch %s\n",
        criteria);

    for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++) {
        if (!each->values[forwards])
            continue;
        if (each->reason)
            text = arena_printf(arena, "%s    # %s\n", text, each->reason);
        text = arena_printf(arena, "%s    %s %s\n", text, each->keyword, each->values[forwards]);
    }
    return text;
}

const char *sshd_drop_in_text(struct arena *arena, const char *name, bool forwards)
{
    return arena_printf(arena, "%s%s",
                        match_block(arena, arena_printf(arena, "User %s", name), forwards),
                        copied_settings(arena, name));
}

const char *sshd_group_drop_in_text(struct arena *arena, const char *name)
{
    return match_block(arena, arena_printf(arena, "Group %s User *,!root", name), false);
}

/* An image is often built without host keys, and then sshd checks nothing. */
static struct tool_result ask_with_spare_key(struct arena *arena, const char *config,
                                             const char *connection)
{
    char folder[] = "/tmp/sbxctl-XXXXXX";

    if (!mkdtemp(folder))
        return (struct tool_result){1, arena_printf(arena, "no host key, nor %s: %m", folder)};
    const char *key = path_join(arena, folder, "key");
    struct tool_result result =
        tool_run(arena, NULL, WORDS("ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", key));
    if (result.status == 0)
        result =
            tool_run(arena, NULL, WORDS("sshd", "-T", "-f", config, "-C", connection, "-h", key));
    unlink(key);
    unlink(arena_printf(arena, "%s.pub", key));
    rmdir(folder);
    return result;
}

const char *sshd_report(struct arena *arena, const char *config, const char *name,
                        struct error *err)
{
    const char *connection =
        arena_printf(arena, "user=%s,host=localhost,addr=127.0.0.1,laddr=127.0.0.1,lport=22", name);

    /* Debian's sshd insists on this folder, which its service makes only when it starts. */
    mkdir("/run/sshd", 0755);
    /* -T makes every check of -t first. */
    struct tool_result result =
        tool_run(arena, NULL, WORDS("sshd", "-T", "-f", config, "-C", connection));

    if (result.status != 0 && strstr(result.output, "no hostkeys available"))
        result = ask_with_spare_key(arena, config, connection);
    if (result.status == 0)
        return result.output;
    error_format(err, ERROR_FAULT, "sshd rejects its settings: %s",
                 tool_one_line(arena, result.output));
    return NULL;
}

const char *sshd_report_value(struct arena *arena, const char *report, const char *keyword)
{
    const char *start = arena_printf(arena, "\n%s ", keyword);
    const char *found = strcasestr(arena_printf(arena, "\n%s", report), start);

    if (!found)
        return "";
    found += strlen(start);
    return arena_strndup(arena, found, strcspn(found, "\r\n"));
}

/* The innermost Match around the line that holds only for some connections, or NULL. */
static const struct sshd_line *connection_match(const struct sshd_line *line)
{
    const struct sshd_line *match = line->match;

    while (match &&
           sshd_match_applies(&(struct sshd_line){.words = match->words}, NULL, NULL) != SSHD_MAYBE)
        match = match->match;
    return match;
}

static bool overrides(const struct sshd_line *line, bool forwards)
{
    for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++)
        if (!strcasecmp(line->keyword, each->keyword) && line->words.count &&
            each->values[forwards])
            return strcasecmp(line->words.items[0], each->values[forwards]) != 0;
    return false;
}

/*
 * Goes through the lines in sshd's order, and returns whether every connection gets to the drop-in.
 * The first Match to set a value wins, and one report cannot show those for other connections.
 */
static bool reaches(struct arena *arena, const char *path, const char *drop_in, bool forwards,
                    string_list *faults)
{
    struct sshd_config config = sshd_config_read(arena, path);

    VEC_EACH (line, &config.lines) {
        const struct sshd_line *match = connection_match(*line);
        bool ours = !strcmp(path_name((*line)->path), path_name(drop_in));
        if (ours && !match)
            return true;
        if (match && !ours && overrides(*line, forwards))
            VEC_PUSH(arena, faults,
                     arena_printf(
                         arena, "the Match at %s:%u comes first, and sets %s for some connections",
                         match->path, match->number, (*line)->keyword));
    }
    return false;
}

static bool is_included(struct arena *arena, const char *config, const char *drop_in, bool forwards,
                        string_list *faults)
{
    if (reaches(arena, config, drop_in, forwards, faults))
        return true;
    faults->count = 0;
    VEC_PUSH(arena, faults,
             arena_printf(arena, "%s does not include %s for every connection", config, drop_in));
    return false;
}

string_list sshd_group_faults(struct arena *arena, const char *name)
{
    string_list faults = {0};

    is_included(arena, SSHD_CONFIG, sshd_group_drop_in(arena, name), false, &faults);
    return faults;
}

string_list sshd_faults(struct arena *arena, const char *config, const char *name,
                        const char *report, bool forwards)
{
    string_list faults = {0};

    if (!is_included(arena, config, sshd_drop_in(arena, name), forwards, &faults))
        return faults;
    for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++) {
        const char *value = sshd_report_value(arena, report, each->keyword);
        const char *wanted = each->values[forwards];
        if (wanted && strcmp(value, wanted) != 0)
            VEC_PUSH(arena, &faults,
                     arena_printf(arena, "%s is \"%s\", not \"%s\"", each->keyword, value, wanted));
    }
    return faults;
}
