/* sbxctl diff. What is only summed up comes first, as comments that `git apply` passes over. */
#include "ctl/command.h"
#include "ctl/display.h"
#include "ctl/enroll/tool.h"
#include "ctl/history/ask.h"
#include "ctl/history/patch.h"
#include "lib/base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct folder_sum {
    const char *path;
    size_t created, changed, removed;
};

struct output {
    struct asking asking;
    VEC(struct folder_sum) folders;
    string_list comments;
    string_list pieces; /* of the patch, or the lines of --stat */
    size_t files, added, dropped;
    struct error err;
    bool has_failed;
};

static void add_to_folder(struct output *output, const struct history_item *file)
{
    struct arena *arena = output->asking.arena;
    size_t count = output->folders.count;

    if (!count || strcmp(output->folders.items[count - 1].path, file->text) != 0)
        VEC_PUSH(arena, &output->folders,
                 (struct folder_sum){.path = arena_strdup(arena, file->text)});
    struct folder_sum *sum = &output->folders.items[output->folders.count - 1];
    ++*(!file->before.mode ? &sum->created : !file->after.mode ? &sum->removed : &sum->changed);
}

static const char *size_of(struct arena *arena, const struct file_side *side)
{
    return side->mode ? arena_printf(arena, "%lld bytes", (long long)side->size) : "absent";
}

static size_t count_lines(const char *patch, const char *start)
{
    size_t count = 0;

    for (const char *at = strstr(patch, "\n@@ "); at; at = strstr(at, "\n@@ ")) {
        const char *end = strstr(at, "\ndiff --git ") ?: at + strlen(at);
        while ((at = strstr(at + 1, start)) && at < end)
            count++;
        at = end;
    }
    return count;
}

static void add_patch(struct output *output, const struct history_item *file)
{
    struct arena *arena = output->asking.arena;
    struct arena scratch = {0};
    const char *patch = patch_of(&scratch, file->name, file->before, file->after, &output->err);

    output->has_failed |= !patch;
    if (patch && patch[0] && output->asking.flag) {
        size_t added = count_lines(patch, "\n+");
        size_t dropped = count_lines(patch, "\n-");
        VEC_PUSH(arena, &output->pieces,
                 arena_printf(arena, " %s | +%zu -%zu\n", patch_quote(&scratch, "", file->name),
                              added, dropped));
        output->files++;
        output->added += added;
        output->dropped += dropped;
    } else if (patch) {
        VEC_PUSH(arena, &output->pieces, arena_strdup(arena, patch));
    }
    arena_free(&scratch);
}

static void take_file(void *owner, const struct history_item *file)
{
    struct output *output = owner;
    struct arena *arena = output->asking.arena;

    if (file->kind != ITEM_FILE)
        return;
    if (file->text[0])
        add_to_folder(output, file);
    else if ((file->before.mode && !file->before.text) || (file->after.mode && !file->after.text))
        VEC_PUSH(arena, &output->comments,
                 arena_printf(arena, "# %s: binary or very large, %s -> %s\n",
                              patch_quote(arena, "", file->name), size_of(arena, &file->before),
                              size_of(arena, &file->after)));
    else
        add_patch(output, file);
}

/* A command chose the text, so none of it may drive the terminal. */
static void show(FILE *out, const char *text)
{
    struct arena arena = {0};
    char *rest = arena_strdup(&arena, text);
    bool in_hunk = false;

    for (char *line; (line = strsep(&rest, "\n")) && rest;) {
        in_hunk = line[0] == '@' || (in_hunk && line[0] != 'd');
        enum colour colour = line[0] == '#' || line[0] == '@' ? COLOUR_YELLOW
                             : line[0] == ' '                 ? COLOUR_NONE
                             : !in_hunk                       ? COLOUR_BOLD
                             : line[0] == '+'                 ? COLOUR_GREEN
                             : line[0] == '-'                 ? COLOUR_RED
                                                              : COLOUR_NONE;
        for (const char *part; (part = strsep(&line, "\t"));)
            fprintf(out, "%s%c", display_paint(&arena, stdout, colour, text_escape(&arena, part)),
                    line ? '\t' : '\n');
    }
    arena_free(&arena);
}

static void print_all(const struct output *output, FILE *out, bool to_terminal)
{
    const string_list *lists[] = {&output->comments, &output->pieces};

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_EACH (text, lists[i]) {
            if (to_terminal)
                show(out, *text);
            else
                fputs(*text, out);
        }
}

/* Root's own pager is not run with an account's rights, where that account could trace it. */
static FILE *open_pager(struct arena *arena, bool is_for_another, pid_t *pid)
{
    const char *pager = is_for_another ? NULL : getenv("PAGER") ?: tool_find(arena, "less");
    posix_spawn_file_actions_t actions;
    int ends[2];

    if (!pager || !pager[0] || pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    setenv("LESS", "FRX", 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    int fault = posix_spawn(pid, "/bin/sh", &actions, NULL, (char *const *)WORDS("sh", "-c", pager),
                            environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    FILE *out = fault ? NULL : fdopen(ends[1], "w");
    if (!out)
        close(ends[1]);
    return out;
}

static int run_diff(struct arena *arena, char **words)
{
    struct output output = {.asking = {arena, .request.verb = HISTORY_DIFF}};
    bool to_terminal = isatty(STDOUT_FILENO);
    pid_t pid;

    if (!asking_parse(&output.asking, words, "--stat"))
        return EXIT_USAGE;
    int status = asking_run(&output.asking, (struct history_sink){take_file, &output});
    if (output.has_failed)
        return error_report(&output.err);
    VEC_EACH (sum, &output.folders)
        VEC_PUSH(arena, &output.comments,
                 arena_printf(arena, "# %s/: %zu created, %zu changed, %zu removed\n",
                              patch_quote(arena, "", sum->path), sum->created, sum->changed,
                              sum->removed));
    if (output.files)
        VEC_PUSH(arena, &output.pieces,
                 arena_printf(arena, " %zu %s, +%zu -%zu\n", output.files,
                              output.files == 1 ? "file" : "files", output.added, output.dropped));
    FILE *pager = to_terminal && (output.comments.count || output.pieces.count)
                      ? open_pager(arena, output.asking.context.user, &pid)
                      : NULL;
    if (pager) {
        signal(SIGPIPE, SIG_IGN);
        signal(SIGINT, SIG_IGN);
    }
    print_all(&output, pager ?: stdout, to_terminal);
    if (pager) {
        fclose(pager);
        waitpid(pid, NULL, 0);
    }
    return status;
}

CTL_COMMAND(diff, "[ID | --since TIME] [--stat] [--workspace DIR] [--user USER] [PATH...]",
            "Show what a step did to the workspace; by default the last", run_diff);
