#include "ctl/help.h"

#include "ctl/display.h"

#include <string.h>

enum {
    NAME_WIDTH = 10,
    OPTION_WIDTH = 24
};

static const struct task {
    const char *title;
    const char *commands;
} tasks[] = {
    {"Write and try policy", "check policy why learn reload"},
    {"Manage accounts and secrets", "enroll unenroll accounts secret"},
    {"Answer requests", "pending approve deny watch"},
    {"Run agents", "wrap status sessions kill suspend resume"},
    {"Review and take back changes", "history diff undo"},
    {"Monitor", "doctor log metrics"},
};

/* A command is shown the rows that name it, and with "OPTION" in its forms those for that word. */
static const struct option_help {
    const char *commands;
    const char *option;
    const char *text;
} options[] = {
    {"check", "--strict", "exit 1 for a warning too"},
    {"check policy why", "--user USER", "answer for that account, by managed policy alone"},
    {"check policy why", "--group GROUP",
     "take that group to exist, with USER in it; for a machine that lacks it"},
    {"check policy why", "--policy DIR", "read managed policy from DIR in the place of /etc/sbxsh"},
    {"policy", "--diff", "show what DIR would change, and for whom"},
    {"reload", "--kill-stale", "also end the sessions that still have an older policy"},
    {"enroll", "--keep-shell",
     "for a person: leave the shell, ssh and cron alone, and point harnesses at sbxsh"},
    {"enroll", "--group GROUP", "enrol its members, and later ones at their first login"},
    {"enroll", "--member USER",
     "enrol USER only if an enrolled group calls for it, as a login does"},
    {"enroll", "--host", "enrol nobody, but refuse accounts whose shell is sbxsh until they are"},
    {"unenroll", "--group GROUP", "release the group, and the accounts that it brought in"},
    {"unenroll", "--host", "take back enroll --host"},
    {"secret", "--user USER", "that account's own secret, rather than the one for all"},
    {"approve", "--once", "let through the command, or the connections that wait now (default)"},
    {"approve", "--session", "also allow the host until the session ends"},
    {"approve", "--for TIME", "also allow the host to that account for a time, such as 30m or 8h"},
    {"approve", "--always", "also save the host in policy"},
    {"wrap", "--workspace DIR", "the folder that commands may write; by default, this one"},
    {"kill", "--user USER", "end all of that account's sessions"},
    {"log", "--user USER", "only that account's records"},
    {"log", "--since TIME", "only the last 90m or 2d, say, or from 2027-01-31T14:00 in UTC"},
    {"log", "--event KIND", "only these kinds, such as exec,http, each record on a line"},
    {"log", "--step ID", "all records of a step or a login, by the start of its id"},
    {"log", "-n N", "only the last N"},
    {"log", "--own", "your own standalone log, even if you can read the host's"},
    {"log", "--verify", "check the chain, and that record SEQ has the HASH that syslog kept"},
    {"log", "--follow", "go on to print new records as they come"},
    {"policy accounts secret pending sessions doctor log", "--json",
     "print one JSON object a line"},
    {"history", "--json", "print one JSON object a line, with all paths"},
    {"diff undo", "--since TIME", "all changes in a span such as 10m, or since a time in UTC"},
    {"diff", "--stat", "count the lines of each file"},
    {"undo", "--force", "also undo files that have changed since; what they hold now is kept"},
    {"history diff undo", "--workspace DIR",
     "that workspace, rather than the one that holds this folder"},
    {"history diff undo", "--user USER", "for root: that account's history, with its rights"},
    {"OPTION", "--settings FILE|JSON", "add these settings, as sbxsh does"},
    {"OPTION", "--setting-sources LIST", "read only these of user, project and local"},
    {"OPTION", "--workspace DIR", "take DIR for the workspace"},
    {"OPTION", "--add-dir DIR", "make DIR writable too"},
    {"OPTION", "--allow-host HOST", "allow HOST too"},
};

static string_list split(struct arena *arena, const char *text, const char *separators)
{
    string_list parts = {0};
    char *rest = arena_strdup(arena, text);

    while (rest)
        VEC_PUSH(arena, &parts, strsep(&rest, separators));
    return parts;
}

static void print_heading(struct arena *arena, FILE *out, const char *title)
{
    fprintf(out, "\n%s:\n", display_paint(arena, out, COLOUR_BOLD, title));
}

void help_overview(struct arena *arena, FILE *out)
{
    fputs("usage: sbxctl COMMAND [ARGUMENT...]\n", out);
    for (const struct task *task = tasks; task < tasks + COUNT_OF(tasks); task++) {
        string_list names = split(arena, task->commands, " ");
        print_heading(arena, out, task->title);
        VEC_EACH (name, &names) {
            int indent = fprintf(out, "  sbxctl %-*s", NAME_WIDTH, *name);
            display_wrapped(out, (size_t)indent, ctl_command_find(*name)->summary);
        }
    }
    fputc('\n', out);
    display_wrapped(out, 0, "For a command's options, run: sbxctl COMMAND --help");
}

void help_usage(struct arena *arena, FILE *out, const struct ctl_command *command)
{
    string_list forms = split(arena, command->arguments, "\n");

    VEC_EACH (form, &forms) {
        int indent = fprintf(out, "%-6s sbxctl %s%s", form == forms.items ? "usage:" : "",
                             command->name, **form ? " " : "");
        display_wrapped(out, (size_t)indent, *form);
    }
}

void help_command(struct arena *arena, FILE *out, const struct ctl_command *command)
{
    bool takes_shell_options = strstr(command->arguments, "OPTION") != NULL;
    bool headed = false;

    help_usage(arena, out, command);
    fputs("\n  ", out);
    display_wrapped(out, 2, command->summary);
    for (const struct option_help *row = options; row < options + COUNT_OF(options); row++) {
        string_list names = split(arena, row->commands, " ");
        if (!string_list_has(&names, command->name) &&
            !(takes_shell_options && string_list_has(&names, "OPTION")))
            continue;
        if (!headed)
            print_heading(arena, out, "Options");
        headed = true;
        int indent = fprintf(out, "  %-*s", OPTION_WIDTH, row->option);
        display_wrapped(out, (size_t)indent, row->text);
    }
}
