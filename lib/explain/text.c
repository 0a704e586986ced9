/* The files that a command string names. */
#include "lib/command/script.h"
#include "lib/explain/attempt.h"
#include "lib/plan/verdict.h"

#include <string.h>
#include <sys/stat.h>

/* Their arguments are no files. */
#define WORDY                                                                                  \
    ": true false echo printf export unset set alias declare local readonly basename dirname " \
    "exit return kill sleep expr"
/* To other programs, a word that is no absolute path may be anything. */
#define READERS                                                                                    \
    "cat head tail less more wc base64 xxd od strings diff cmp md5sum sha256sum source . sh bash " \
    "cd ls dd " INTERPRETERS
#define FILTERS "grep egrep rg sed awk jq" /* readers, after their first operand */
#define INTERPRETERS "python python3 node perl ruby"

enum layout {
    EACH,       /* every operand */
    BUT_FIRST,  /* a mode or a script comes first */
    NO_OPERAND, /* only the value of `option` */
    LAST,
    COPIED, /* the last, and the others are read */
    MOVED,  /* the last, and the others are removed */
};

static const struct writer {
    const char *names;
    const char *needs; /* a word without which it writes nothing, or NULL */
    enum layout layout;
    enum access access;
    const char *option; /* those whose value is written too */
    const char *valued; /* those whose value is not written */
} writers[] = {
    {"touch tee truncate mkfifo", NULL, EACH, ACCESS_WRITE, "", "-r -d -t -s -m --reference"},
    {"mkdir", NULL, EACH, ACCESS_MAKE, "", "-m"},
    {"rm rmdir unlink", NULL, EACH, ACCESS_REMOVE, "", ""},
    {"chmod chown chgrp", NULL, BUT_FIRST, ACCESS_WRITE, "", ""},
    {"sed", "-i", BUT_FIRST, ACCESS_REMOVE, "", ""},
    {"cp ln install", NULL, COPIED, ACCESS_WRITE, "-t", "-m -o -g -S"},
    {"mv", NULL, MOVED, ACCESS_WRITE, "-t", "-S"},
    {"git", "clone", LAST, ACCESS_MAKE, "", "-b -c -o -C --branch --depth"},
    {"git", "init", LAST, ACCESS_MAKE, "", "-b -c -C"},
    {"python python3", "venv", LAST, ACCESS_MAKE, "", ""},
    {"cc gcc g++ clang go sort curl", NULL, NO_OPERAND, ACCESS_WRITE, "-o --output", ""},
    {"wget", NULL, NO_OPERAND, ACCESS_WRITE, "-O", ""},
};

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

static void add(const struct reading *reading, enum access access, const char *name)
{
    const char *path = script_path(reading->arena, reading->folder, name);

    if (name && path && strcmp(name, "-") != 0 && !strstr(name, "://"))
        VEC_PUSH(reading->arena, reading->attempts, (struct attempt){access, path});
}

/* For the command, that is: a note must not depend on what is hidden from it. */
static bool exists(const struct reading *reading, const char *name, bool as_folder)
{
    const char *path = script_path(reading->arena, reading->folder, name);
    struct verdict verdict;
    struct error ignored;
    struct stat info;

    return path &&
           plan_judge(&verdict, reading->arena, reading->plan, &(struct question){.path = path},
                      &ignored) &&
           verdict.allowed && stat(path, &info) == 0 && (!as_folder || S_ISDIR(info.st_mode));
}

static const struct writer *find_writer(const struct simple_command *command)
{
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        if (!script_is_one_of(script_program(command), writers[i].names))
            continue;
        VEC_EACH (word, &command->words)
            if (!writers[i].needs || !strcmp(word->text, writers[i].needs))
                return &writers[i];
    }
    return NULL;
}

/* A copy of what is not there fails before it writes. */
static void add_transfer(const struct reading *reading, const struct writer *writer,
                         const word_list *sources, const char *target)
{
    bool into = exists(reading, target, true);

    VEC_EACH (source, sources) {
        const char *name = value_of(source);
        add(reading, writer->layout == MOVED ? ACCESS_REMOVE : ACCESS_READ, name);
        if (name && !source->wild && !exists(reading, name, false))
            continue;
        if (into && name)
            add(reading, writer->access,
                arena_printf(reading->arena, "%s/%s", target, basename(name)));
        else
            add(reading, writer->access, target);
    }
}

static void add_written(const struct reading *reading, const struct writer *writer,
                        const word_list *words)
{
    word_list operands = {0};
    const char *target = NULL;

    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i].text;
        if (script_is_one_of(word, writer->option) && i + 1 < words->count)
            target = value_of(&words->items[++i]);
        else if (word[0] == '-')
            i += script_is_one_of(word, writer->valued);
        else if (!writer->needs || strcmp(word, writer->needs) != 0)
            VEC_PUSH(reading->arena, &operands, words->items[i]);
    }
    if (writer->layout >= LAST && !target && operands.count)
        target = value_of(&operands.items[--operands.count]);
    if (writer->layout == COPIED || writer->layout == MOVED) {
        add_transfer(reading, writer, &operands, target);
        return;
    }
    add(reading, writer->access, target);
    for (size_t i = writer->layout == BUT_FIRST; writer->layout <= BUT_FIRST && i < operands.count;
         i++)
        add(reading, writer->access, value_of(&operands.items[i]));
}

/* As in open("PATH", "w") and writeFileSync('PATH', ...). */
static void add_opened(const struct reading *reading, const char *code)
{
    static const char *const calls[] = {"open(", "readFileSync(", "writeFileSync("};

    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        const char *call = strstr(code, calls[i]);
        const char *quote = call ? call + strlen(calls[i]) : "";
        const char *end = *quote && strchr("'\"", *quote) ? strchr(quote + 1, *quote) : NULL;
        if (!end)
            continue;
        const char *mode = end + 1 + (end[1] == ',' ? strspn(end + 1, ", '\"") : 0);
        bool writes = calls[i][0] == 'w' || (calls[i][0] == 'o' && *mode && strchr("wax", *mode));
        add(reading, writes ? ACCESS_WRITE : ACCESS_READ,
            arena_strndup(reading->arena, quote + 1, (size_t)(end - quote - 1)));
    }
}

static void add_read(const struct reading *reading, const struct simple_command *command)
{
    const char *program = script_program(command);
    bool filters = script_is_one_of(program, FILTERS);
    bool reads = filters || script_is_one_of(program, READERS);
    size_t operands = 0;

    VEC_EACH (word, &command->words) {
        const char *name = value_of(word);
        bool is_program = word == command->words.items;
        bool is_operand = !is_program && word->text[0] != '-';
        operands += is_operand;
        if (!name || (filters && operands == 1))
            continue;
        if (script_is_one_of(program, INTERPRETERS))
            add_opened(reading, name);
        bool writes = !strcmp(program, "dd") && !strncmp(name, "of=", strlen("of="));
        const char *path = strchr(name, '=') ? strchr(name, '=') + 1 : name;
        if (path[0] == '/' || (is_program ? strchr(path, '/') != NULL : reads && is_operand))
            add(reading, writes ? ACCESS_WRITE : ACCESS_READ, path);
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
        const struct writer *writer = find_writer(command);
        const char *program = script_program(command);
        hushed = is_hushed(&script, command) || (hushed && wrapped);
        wrapped = command->wraps;
        if (!command->reached || !strcmp(command->ending, "&") || hushed)
            continue;
        /* A cd has failed. */
        if (command->folder && !exists(&reading, ".", true))
            return;
        VEC_EACH (one, &command->redirections)
            if (one->kind == REDIRECT_READ || one->kind == REDIRECT_WRITE)
                add(&reading, one->kind == REDIRECT_READ ? ACCESS_READ : ACCESS_WRITE,
                    value_of(&one->target));
        if (writer)
            add_written(&reading, writer, &command->words);
        if ((!writer || writer->layout == NO_OPERAND) && !command->wraps &&
            !script_is_one_of(program, WORDY))
            add_read(&reading, command);
    }
}
