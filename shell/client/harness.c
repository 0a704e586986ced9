#include "shell/client/harness.h"

#include "lib/base/path.h"
#include "lib/base/variables.h"
#include "lib/command/plain_command.h"
#include "lib/fs/resolve.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PREFIX_VARIABLE "CLAUDE_CODE_SHELL_PREFIX"
#define REPORT_STEP "&& pwd -P >"
#define REPORT_NAME "@(claude-+([[:alnum:]])-cwd|cwd-+([[:alnum:]]))"

enum {
    REPORT_DESCRIPTOR = 100 /* above those that scripts and bash itself pick */
};

static bool is_whole_line(const struct invocation *call, const char *prefix, const char *name)
{
    if (!call->script || call->script != call->arguments[0] || call->arguments[1])
        return false;
    if (prefix && !strcmp(prefix, name))
        return true;
    return strcmp(basename(name), "bash") != 0 && strpbrk(call->script, " \t\n") &&
           access(call->script, F_OK) < 0;
}

static bool is_us(const char *program, const struct caller *caller, struct arena *arena)
{
    struct resolved found;

    return !strcmp(program, "sbxsh") ||
           (program[0] == '/' && resolve_path(&found, arena, program) &&
            !strcmp(found.path, caller->self));
}

/* The string is "PREFIX 'LINE'", perhaps after a preamble that ends in "; ". */
static void drop_prefix(struct invocation *call, const struct caller *caller, struct arena *arena,
                        const char *prefix)
{
    const char *text = call->command;
    const char *at = strstr(text, arena_printf(arena, "%s '", words_quote(arena, prefix)));
    string_list words;

    if (!at || (at != text && (at - text < 2 || strncmp(at - 2, "; ", 2) != 0)) ||
        !words_split(&words, arena, at, NULL) || words.count != 2 || !is_us(prefix, caller, arena))
        return;
    call->command = arena_printf(arena, "%.*s%s", (int)(at - text), text, words.items[1]);
    for (char **argument = call->arguments; *argument; argument++)
        if (*argument == text)
            *argument = (char *)call->command;
}

void harness_read_prefix(struct invocation *call, const struct caller *caller, struct arena *arena,
                         const char *name)
{
    const char *prefix = variables_get(&caller->environment, PREFIX_VARIABLE);

    if (is_whole_line(call, prefix, name)) {
        call->command = call->script;
        call->script = NULL;
        call->has_command = true;
        call->arguments = arena_alloc(arena, 3 * sizeof(*call->arguments));
        call->arguments[0] = "-c";
        call->arguments[1] = (char *)call->command;
    } else if (call->command && prefix) {
        drop_prefix(call, caller, arena, prefix);
    }
}

/* The command string is not trusted, so it cannot choose the folder. */
static bool is_report_file(const char *path, const struct caller *caller, struct arena *arena)
{
    const char *folders[] = {"/tmp", variables_get(&caller->environment, "TMPDIR"),
                             variables_get(&caller->environment, "CLAUDE_CODE_TMPDIR")};
    const char *own = arena_printf(arena, "claude-%u", caller->uid);

    if (path[0] != '/' || fnmatch(REPORT_NAME, path_name(path), FNM_EXTMATCH) != 0)
        return false;
    const char *folder = path_parent(arena, path);
    const char *above = strcmp(path_name(folder), own) ? folder : path_parent(arena, folder);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        size_t length = strlen(above);
        if (folders[i] && !strncmp(folders[i], above, length) &&
            !folders[i][length + strspn(folders[i] + length, "/")])
            return true;
    }
    return false;
}

/* Where the target of the last step begins, or NULL. */
static const char *find_target(const char *text)
{
    const char *target = NULL;

    while (text && (text = strstr(text, REPORT_STEP)))
        target = text += strlen(REPORT_STEP);
    return target;
}

bool harness_divert_report(int *report, struct call *call, const struct caller *caller,
                           bool login_account, struct arena *arena, struct error *err)
{
    const char *text = call->invocation.command;
    /* A login account has no harness outside, and its caller's variables are not trusted. */
    const char *target = login_account ? NULL : find_target(text);
    struct descriptor given = {.original = -1};
    string_list words;

    *report = -1;
    if (!target || !words_split(&words, arena, target + (*target == '|'), NULL) ||
        words.count != 1 || !is_report_file(words.items[0], caller, arena))
        return true;
    *report = memfd_create("folder", MFD_CLOEXEC);
    given.number = given.fd = fcntl(*report, F_DUPFD_CLOEXEC, REPORT_DESCRIPTOR);
    if (given.fd < 0 || fstat(given.fd, &given.info) < 0)
        return error_set(err, "cannot pass the command's folder to the harness: %m; check the "
                              "limit on open files");
    call->report = words.items[0];
    call->diverted = arena_printf(arena, "%.*s&%d", (int)(target - text), text, given.number);
    VEC_PUSH(arena, &call->descriptors.list, given);
    return true;
}

const char *harness_read_report(int report, struct arena *arena)
{
    char line[PATH_MAX + 1];
    ssize_t length = report >= 0 ? pread(report, line, sizeof(line) - 1, 0) : 0;

    if (length <= 0)
        return "";
    line[length] = '\0';
    return line[0] == '/' && strchr(line, '\n') == line + length - 1 ? arena_strdup(arena, line)
                                                                     : "";
}
