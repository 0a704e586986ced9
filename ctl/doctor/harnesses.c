#include "ctl/doctor/harnesses.h"

#include "ctl/doctor/processes.h"
#include "ctl/enroll/harnesses.h"
#include "ctl/enroll/tool.h"
#include "lib/base/io.h"
#include "lib/base/path.h"
#include "lib/base/variables.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    PROCESS_FILE_LIMIT = 256 << 10
};

static const struct known_harness {
    const char *program;
    const char *title;
    const char
        *package; /* part of the path of its script or program, where that has no such name */
    bool by_hook; /* its managed settings can only refuse commands, not redirect them */
} known[] = {
    {"claude", "Claude Code", "/@anthropic-ai/claude-code", false},
    {"codex", "Codex", "/@openai/codex", true},
    {"copilot", "Copilot", "/@github/copilot", true},
    {"aider", "Aider", NULL, false},
    {"amp", "Amp", "/@sourcegraph/amp/", false},
    {"cursor-agent", "Cursor's agent", "/cursor-agent/", false},
    {"gemini", "Gemini CLI", "/@google/gemini-cli/", false},
    {"goose", "Goose", NULL, false},
    {"opencode", "OpenCode", "/opencode-ai/", false},
    {"qwen", "Qwen Code", "/@qwen-code/", false},
};

/* Where installers put a harness in a home. */
static const char *const home_folders[] = {".local/bin", ".npm-global/bin", ".claude/local",
                                           ".bun/bin", "bin"};

/* The texts between the NULs of a process's cmdline or environ. */
static string_list read_list(struct arena *arena, int folder, const char *name)
{
    AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    char *bytes = arena_alloc(arena, PROCESS_FILE_LIMIT + 1);
    ssize_t length = fd < 0 ? 0 : read(fd, bytes, PROCESS_FILE_LIMIT);

    return string_list_split(arena, bytes, length > 0 ? (size_t)length : 0);
}

static bool names(const struct known_harness *harness, const char *word)
{
    return !strcmp(basename(word), harness->program) ||
           (harness->package && strstr(word, harness->package));
}

static bool is_interpreter(const char *word)
{
    static const char *const starts[] = {"node", "bun", "deno", "python", "sh", "bash", "dash"};

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (!strncmp(basename(word), starts[i], strlen(starts[i])))
            return true;
    return false;
}

static const struct known_harness *identify(const string_list *argv)
{
    for (const struct known_harness *each = known; each < known + COUNT_OF(known); each++)
        if ((argv->count && names(each, argv->items[0])) ||
            (argv->count > 1 && is_interpreter(argv->items[0]) && names(each, argv->items[1])))
            return each;
    return NULL;
}

/* A harness reads its managed settings when it starts. */
static bool began_after(const struct process *process, const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && process->started >= info.st_mtime;
}

static void judge_process(struct report *report, const struct process *process, void *unused)
{
    struct arena scratch = {0};
    string_list argv = read_list(&scratch, process->folder, "cmdline");
    const struct known_harness *harness = identify(&argv);
    string_list environment = read_list(&scratch, process->folder, "environ");
    /* sbxctl wrap sets it for any harness. */
    bool wrapped = variables_get(&environment, "CLAUDE_CODE_SHELL_PREFIX") &&
                   variables_get(&environment, "SBXSH_WORKSPACE");

    (void)unused;
    arena_free(&scratch);
    if (!harness)
        return;
    if (wrapped || (harnesses_is_pointed(report->arena, harness->program) &&
                    began_after(process, harnesses_file_of(harness->program))))
        report_ok(report, "%s (%s) runs outside, and can run commands only in sbxsh",
                  harness->title, process->pid);
    else
        report_warn(report,
                    arena_printf(report->arena, "end it, and start it as: sbxctl wrap -- %s",
                                 harness->program),
                    "%s (%s) runs outside, and so do its commands", harness->title, process->pid);
}

static bool is_installed(struct arena *arena, const struct passwd *account, const char *program)
{
    struct stat info;

    for (size_t i = 0; i < COUNT_OF(home_folders); i++)
        if (lstat(arena_printf(arena, "%s/%s/%s", account->pw_dir, home_folders[i], program),
                  &info) == 0)
            return true;
    return tool_find(arena, program) != NULL;
}

static void judge_installed(struct report *report, const struct passwd *account,
                            const struct known_harness *harness)
{
    struct arena *arena = report->arena;
    const char *file = harnesses_file_of(harness->program);
    const char *wrap = arena_printf(arena, "start it as: sbxctl wrap -- %s", harness->program);

    if (file && !harnesses_is_pointed(arena, harness->program))
        report_warn(report,
                    arena_printf(arena, "sbxctl enroll --keep-shell %s",
                                 report_quote(report, account->pw_name)),
                    "plain %s would run its commands outside: %s does not name sbxsh",
                    harness->program, file);
    else if (!is_installed(arena, account, harness->program))
        return;
    else if (!file)
        report_warn(report, wrap, "%s is installed, and plain %s runs its commands outside",
                    harness->title, harness->program);
    else if (harness->by_hook)
        report_ok(report, "%s can run no command outside; %s", harness->title, wrap);
    else
        report_ok(report, "plain %s runs its commands in sbxsh", harness->program);
}

void harnesses_check(struct report *report, const struct passwd *account, const char *sbxsh)
{
    for (const struct known_harness *each = known; each < known + COUNT_OF(known); each++)
        judge_installed(report, account, each);
    if (geteuid() == 0 || geteuid() == account->pw_uid)
        processes_visit_unconfined(report, account->pw_uid, sbxsh, judge_process, NULL);
    else
        report_needs_root(report, "its running harnesses");
}
