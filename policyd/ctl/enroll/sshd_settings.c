#include "policyd/ctl/enroll/sshd_settings.h"

#include "lib/base/io.h"
#include "lib/base/path.h"
#include "policyd/ctl/enroll/tool.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEPARATORS " \t\r="

enum {
    MOST_DEPTH = 16 /* as in sshd */
};

static const struct setting {
    const char *keyword;
    const char *values[2]; /* without network.sshForwarding, and with it; NULL to leave it be */
    const char *reason;
} settings[] = {
    {"ForceCommand",
     {"sbxsh --from-sshd", "sbxsh --from-sshd"},
     "Else sshd serves internal-sftp itself, outside. This replaces a key's own command= too."},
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

/* Criteria of Match that one report cannot cover, as they differ between connections. */
static const char *const connection_criteria[] = {"Address",   "Host",    "LocalAddress",
                                                  "LocalPort", "RDomain", "Version"};

const char *sshd_drop_in_text(struct arena *arena, const char *name, bool forwards)
{
    const char *text = arena_printf(
        arena, "# Written by `sbxctl enroll`, and removed by `sbxctl unenroll`.\nMatch User %s\n",
        name);

    for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++) {
        if (!each->values[forwards])
            continue;
        if (each->reason)
            text = arena_printf(arena, "%s    # %s\n", text, each->reason);
        text = arena_printf(arena, "%s    %s %s\n", text, each->keyword, each->values[forwards]);
    }
    return text;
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

/* Goes through the files in sshd's order up to the drop-in. The first Match to set a value wins. */
struct search {
    struct arena *arena;
    const char *folder;
    const char *drop_in;
    bool forwards;
    bool reached;
    string_list faults;
};

static void search_file(struct search *search, const char *path, const char *outer, int depth);

/* Without its quotes, between which it may hold separators. */
static char *next_word(char **rest)
{
    char *word = *rest + strspn(*rest, SEPARATORS);
    char *end = word;
    char *at = word;

    if (!*word || *word == '#')
        return NULL;
    for (char quote = '\0'; *at && (quote || !strchr(SEPARATORS, *at)); at++) {
        if (*at == quote)
            quote = '\0';
        else if (!quote && strchr("\"'", *at))
            quote = *at;
        else
            *end++ = *at;
    }
    *rest = at + (*at != '\0');
    *end = '\0';
    return word;
}

static bool turns_on_connection(char *criteria)
{
    for (const char *word; (word = next_word(&criteria));)
        for (size_t i = 0; i < COUNT_OF(connection_criteria); i++)
            if (!strcasecmp(word, connection_criteria[i]))
                return true;
    return false;
}

static void search_includes(struct search *search, char *patterns, const char *match, int depth)
{
    glob_t found;

    for (const char *pattern; (pattern = next_word(&patterns));) {
        if (glob(path_join(search->arena, search->folder, pattern), 0, NULL, &found) != 0)
            continue;
        for (size_t i = 0; i < found.gl_pathc && !search->reached; i++)
            search_file(search, found.gl_pathv[i], match, depth + 1);
        globfree(&found);
    }
}

static void check_override(struct search *search, const char *keyword, char *rest,
                           const char *match)
{
    const char *value = next_word(&rest);

    for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++)
        if (!strcasecmp(keyword, each->keyword) && value && each->values[search->forwards] &&
            strcasecmp(value, each->values[search->forwards]) != 0)
            VEC_PUSH(search->arena, &search->faults,
                     arena_printf(search->arena,
                                  "the Match at %s comes first, and sets %s for some connections",
                                  match, each->keyword));
}

/* `outer` is the place of the Match around this file, if that turns on the connection. */
static void search_file(struct search *search, const char *path, const char *outer, int depth)
{
    struct arena *arena = search->arena;
    const char *match = outer;
    unsigned number = 0;

    if (!strcmp(path_name(path), path_name(search->drop_in))) {
        search->reached = !outer;
        return;
    }
    char *text = depth < MOST_DEPTH ? io_read_file(arena, AT_FDCWD, path, 1 << 24, NULL) : NULL;
    for (char *rest; !search->reached && (rest = strsep(&text, "\n"));) {
        const char *keyword = next_word(&rest);
        number++;
        if (!keyword)
            continue;
        if (!strcasecmp(keyword, "Match"))
            match = turns_on_connection(rest) ? arena_printf(arena, "%s:%u", path, number) : outer;
        else if (!strcasecmp(keyword, "Include"))
            search_includes(search, rest, match, depth);
        else if (match)
            check_override(search, keyword, rest, match);
    }
}

string_list sshd_faults(struct arena *arena, const char *config, const char *name,
                        const char *report, bool forwards)
{
    struct search search = {
        arena, path_parent(arena, config), sshd_drop_in(arena, name), forwards, false, {0}};

    search_file(&search, config, NULL, 0);
    if (!search.reached) {
        search.faults.count = 0;
        VEC_PUSH(arena, &search.faults,
                 arena_printf(arena, "%s does not include %s for every connection", config,
                              search.drop_in));
        return search.faults;
    }
    for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++) {
        const char *value = sshd_report_value(arena, report, each->keyword);
        const char *wanted = each->values[forwards];
        if (wanted && strcmp(value, wanted) != 0)
            VEC_PUSH(arena, &search.faults,
                     arena_printf(arena, "%s is \"%s\", not \"%s\"", each->keyword, value, wanted));
    }
    return search.faults;
}
