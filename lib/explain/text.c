/* The files that a command string names. */
#include "lib/command/script.h"
#include "lib/explain/attempt.h"
#include "lib/plan/verdict.h"

#include <string.h>
#include <sys/stat.h>

/* They read none of their arguments. */
#define WORDY                                                                                  \
    ": true false echo printf export unset set alias declare local readonly basename dirname " \
    "exit return kill sleep expr touch mkdir rm rmdir tee chmod chown"
/* These open each operand. */
#define READERS "cat head tail less more wc base64 od strings cmp md5sum sha256sum"
/* These open their first, and the filters their second, unless an option has another use for it. */
#define OPENERS "source . sh bash python python3 node perl ruby cd ls cp diff xxd"
#define FILTERS "grep egrep rg sed awk jq"

struct reading {
    attempt_list *attempts;
    struct arena *arena;
    const struct plan *plan;
    const char *folder;
};

static const char *value_of(const struct word *word)
{
    return word->guessed ? NULL : word->value;
}

static void add(const struct reading *reading, const char *name, bool is_sure)
{
    const char *path = script_path(reading->arena, reading->folder, name);

    if (name && path && strcmp(name, "-") != 0 && !strstr(name, "://"))
        VEC_PUSH(reading->arena, reading->attempts, (struct attempt){ACCESS_READ, path, !is_sure});
}

/* For the command, that is: a note must not depend on what is hidden from it. */
static bool folder_exists(const struct reading *reading)
{
    const char *path = script_path(reading->arena, reading->folder, ".");
    struct verdict verdict;
    struct error ignored;
    struct stat info;

    return path &&
           plan_judge(&verdict, reading->arena, reading->plan, &(struct question){.path = path},
                      &ignored) &&
           verdict.allowed && stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

/* To another program, a word that is no absolute path may be anything. */
static void add_read(const struct reading *reading, const struct simple_command *command)
{
    const char *program = script_program(command);
    bool filters = script_is_one_of(program, FILTERS);
    bool reads = script_is_one_of(program, READERS);
    bool takes_files = reads || filters || script_is_one_of(program, OPENERS);
    bool has_options = false;
    size_t operands = 0;

    VEC_EACH (word, &command->words) {
        const char *name = value_of(word);
        bool is_program = word == command->words.items;
        bool is_operand = !is_program && word->text[0] != '-';
        operands += is_operand;
        has_options |= !is_program && !is_operand;
        if (!name || (filters && operands == 1))
            continue;
        const char *path = strchr(name, '=') ? strchr(name, '=') + 1 : name;
        bool is_file = is_program ? strchr(path, '/') != NULL : is_operand && takes_files;
        if (is_file || path[0] == '/')
            add(reading, path,
                is_file && path == name && (reads || (!has_options && operands <= 1U + filters)));
    }
}

/* Its author expects it to fail, so a failure of the whole is another command's. */
static bool is_hushed(const struct script *script, const struct simple_command *command)
{
    bool first_is_inner = command->inner;
    bool hushed = false;

    VEC_EACH (one, &command->redirections)
        hushed |= script_is_one_of(one->sign, "2> &>") && !strcmp(one->target.text, "/dev/null");
    while (hushed && ++command < script->commands.items + script->commands.count)
        if (!command->inner || first_is_inner)
            return true;
    return false;
}

void attempts_from_text(attempt_list *attempts, struct arena *arena, const char *text,
                        const struct plan *plan)
{
    struct script script;
    bool hushed = false;
    bool wrapped = false; /* by the command before */

    /* The plan's variables hold no secret that a note could give away. */
    script_read(&script, arena, text, plan->folder, &plan->environment);
    VEC_EACH (command, &script.commands) {
        struct reading reading = {attempts, arena, plan, command->folder};
        const char *program = script_program(command);
        hushed = is_hushed(&script, command) || (hushed && wrapped);
        wrapped = command->wraps;
        if (!command->reached || !strcmp(command->ending, "&") || hushed)
            continue;
        /* A cd has failed. */
        if (command->folder && !folder_exists(&reading))
            return;
        VEC_EACH (one, &command->redirections)
            if (one->kind == REDIRECT_READ)
                add(&reading, value_of(&one->target), true);
        if (!command->wraps && !script_is_one_of(program, WORDY))
            add_read(&reading, command);
    }
}
