#include "shell/guard/programs.h"

#include "lib/base/io.h"
#include "lib/base/proc.h"
#include "lib/command/plain_command.h"
#include "lib/wire/approval.h"
#include "lib/wire/message.h"
#include "shell/guard/exec_stop.h"
#include "shell/guard/lookup.h"
#include "shell/guard/reports.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NO_SUPERVISOR "the session's supervisor does not answer"

enum {
    CHECK_MS = 50,               /* between two looks at a process that waits for an approval */
    ARGUMENT_LIMIT = 128 * 1024, /* the kernel's, for one and for all */
    ARGUMENTS_LIMIT = 6 << 20,
};

struct start {
    struct steps *steps;
    struct trap *trap;
    struct arena arena;
    pid_t process;
    struct exec_stop stop; /* of no process while that waits in execve */
    struct program_call program;
    const char *folder;
    struct program_place place;
    const char *reason; /* of the rule that has matched, or NULL */
    bool approved;
};

bool programs_handles(const struct trap *trap)
{
    return trap->request.data.nr == SYS_execve || trap->request.data.nr == SYS_execveat;
}

static int proc_of(const struct start *start)
{
    return start->trap->context->processes.proc;
}

static const char *in_proc(struct start *start, const char *name)
{
    return process_path(&start->arena, &start->trap->context->processes, start->process, name);
}

static char *read_link(struct start *start, const char *name)
{
    return process_read_link(&start->arena, &start->trap->context->processes, start->process, name);
}

/* All of cmdline or environ. */
static bool read_texts(struct start *start, const char *name, string_list *texts)
{
    AUTO_CLOSE int fd = openat(proc_of(start), in_proc(start, name), O_RDONLY | O_CLOEXEC);

    for (size_t size = 1024; fd >= 0 && size < 16L * ARGUMENTS_LIMIT; size *= 16) {
        char *bytes = arena_alloc(&start->arena, size + 1);
        ssize_t length = TEMP_FAILURE_RETRY(pread(fd, bytes, size, 0));
        if (length < 0)
            break;
        if ((size_t)length < size) {
            *texts = string_list_split(&start->arena, length ? bytes : NULL, (size_t)length);
            return true;
        }
    }
    return false;
}

static unsigned long long signal_set(const char *status, const char *label)
{
    const char *line = strstr(status, label);

    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

/* A traced process takes no signal while it is held, so those that would end or stop it are looked
 * for. */
static bool has_given_up(struct start *start)
{
    const unsigned ending =
        1 << SIGHUP | 1 << SIGINT | 1 << SIGQUIT | 1 << SIGKILL | 1 << SIGALRM | 1 << SIGTERM;
    const unsigned stopping = 1 << SIGSTOP | 1 << SIGTSTP | 1 << SIGTTIN | 1 << SIGTTOU;
    struct arena arena = {0};

    if (!start->stop.process)
        return trap_check_wait(start->trap, 0) != 0;
    const char *status =
        proc_read(&arena, proc_of(start),
                  process_path(&arena, &start->trap->context->processes, start->process, "status"));
    unsigned long long pending =
        (signal_set(status, "\nSigPnd:") | signal_set(status, "\nShdPnd:")) &
        ~(signal_set(status, "\nSigBlk:") | signal_set(status, "\nSigIgn:"));
    bool has = !strstr(status, "\nState:\tt") || (pending << 1 & ending);
    arena_free(&arena);
    if (!has && (pending << 1 & stopping))
        exec_stop_suspend(&start->stop);
    return has;
}

static bool await(struct start *start, int answers)
{
    while (answers >= 0 && poll(&(struct pollfd){answers, POLLIN, 0}, 1, CHECK_MS) <= 0) {
        start->trap->waits = true;
        if (has_given_up(start))
            return false;
    }
    return answers >= 0;
}

static bool refuse(struct start *start, const char *what, const char *reason)
{
    start->reason = reason;
    process_note(start->process,
                 arena_printf(&start->arena,
                              "the %s is refused, and none of it has run: %s; do without it, or "
                              "have the policy changed",
                              what, reason));
    return false;
}

/* Closing `answers` withdraws the request. */
static bool await_approval(struct start *start, const char *what, int answers)
{
    const char *outcome = "the request was withdrawn";
    struct message message;

    while (await(start, answers) && message_receive(answers, &message, MSG_DONTWAIT)) {
        if (message.type == APPROVAL_WAITING)
            process_note(start->process, message_get_text(&message));
        if (message.type != APPROVAL_VERDICT)
            continue;
        start->approved = message_get_number(&message) != APPROVAL_NONE;
        outcome = message_get_text(&message);
        break;
    }
    if (!start->approved)
        process_note(start->process,
                     arena_printf(&start->arena,
                                  "the %s needs an approval, and none of it has run: %s; %s", what,
                                  start->reason, outcome));
    return start->approved;
}

static int ask(struct start *start, enum guard_list type, const char *parent, const char *text,
               const string_list *rest)
{
    string_list fields = string_list_copy(
        &start->arena, &TEXT_LIST(start->place.step.id, parent, start->folder, text));

    VEC_EACH (each, rest)
        VEC_PUSH(&start->arena, &fields, *each);
    return list_ask(steps_socket(start->steps), type, &fields, 0);
}

/* Takes the supervisor's ruling, and the approval that it may call for. */
static bool obey_ruling(struct start *start, int answers)
{
    struct received_list ruling;

    if (!await(start, answers) || !list_receive(answers, &ruling, &start->arena, MSG_DONTWAIT) ||
        ruling.texts.count < 2)
        return refuse(start, "command", NO_SUPERVISOR);
    const char **fields = ruling.texts.items;
    if (!strcmp(fields[0], "run"))
        return true;
    if (!strcmp(fields[0], "refuse"))
        return refuse(start, "command", fields[1]);
    start->reason = fields[1];
    if (await_approval(start, "command", answers))
        step_approve(start->steps, start->process,
                     &(string_list){fields + 2, ruling.texts.count - 2, 0});
    return start->approved;
}

/* The supervisor records the step, and judges its text as it would a call's. */
static bool admit_step(struct start *start)
{
    const char *text = program_as_shell(&start->program).command;
    struct step_name parent = start->place.step;
    string_list variables = {0};

    start->place.step = step_begin(start->steps, start->process, text);
    read_texts(start, "environ", &variables);
    AUTO_CLOSE int answers = ask(start, LIST_STEP, parent.id, text, &variables);
    return obey_ruling(start, answers);
}

/* Under audit.required, a line runs no program unless it is on record. */
static bool admit_line(struct start *start)
{
    AUTO_CLOSE int answers = ask(start, LIST_MAY_RUN, "", "", &(string_list){0});

    return obey_ruling(start, answers);
}

static bool admit_program(struct start *start)
{
    const struct program_match *match = &start->place.match;
    string_list words = {0};

    start->reason = match->reason;
    VEC_EACH (argument, &start->program.arguments)
        VEC_PUSH(&start->arena, &words, words_quote(&start->arena, *argument));
    AUTO_CLOSE int answers =
        ask(start, LIST_ASK, "", words_join(&start->arena, &words), &TEXT_LIST(match->reason));
    if (await_approval(start, "program", answers))
        step_approve(start->steps, start->process, &TEXT_LIST(match->line));
    return start->approved;
}

static bool decide(struct start *start)
{
    const struct program_match *match = &start->place.match;

    if ((start->place.begins_line && !admit_line(start)) ||
        (start->place.begins_step && !admit_step(start)))
        return false;
    if (!match->reason || (match->asks && start->approved))
        return true;
    return match->asks ? admit_program(start) : refuse(start, "program", match->reason);
}

static bool record(struct start *start, bool runs)
{
    struct arena *arena = &start->arena;
    const char *verdict = !runs ? "refused" : start->approved ? "approved" : "allowed";
    string_list fields = string_list_copy(
        arena, &TEXT_LIST(start->place.step.id, verdict, start->reason ?: "", start->program.path,
                          start->folder, arena_printf(arena, "%d", start->process),
                          arena_printf(arena, "%d", start->place.pid),
                          arena_printf(arena, "%d", start->place.parent)));

    VEC_EACH (argument, &start->program.arguments)
        VEC_PUSH(arena, &fields, *argument);
    return event_send(steps_events(start->steps), LIST_EXEC, &fields);
}

/* No record, no run. */
static bool admit(struct start *start)
{
    start->folder = read_link(start, "cwd");
    start->place = step_place_program(start->steps, &start->arena, start->process, &start->program);
    bool runs = decide(start);
    bool recorded = record(start, runs);
    return runs && (recorded || refuse(start, "program", "it cannot be put on record"));
}

/* A script goes by the name that it was started with, and by that of its real file. */
static void name_script(struct start *start)
{
    struct program_call *program = &start->program;
    struct arena *arena = &start->arena;
    const char *name =
        process_read(arena, &start->trap->context->processes, start->process, "comm");
    char real[PATH_MAX];

    if (*name)
        program->name = arena_strndup(arena, name, strlen(name) - strlen("\n"));
    size_t script = program_script(program);
    if (!script)
        return;
    const char *path = program->arguments.items[script];
    path = !strncmp(path, "/dev/fd/", strlen("/dev/fd/"))
               ? path + strlen("/dev/")
               : arena_printf(arena, "%s/%s", *path == '/' ? "root" : "cwd", path);
    AUTO_CLOSE int file = openat(proc_of(start), in_proc(start, path), O_PATH | O_CLOEXEC);
    ssize_t length = readlinkat(start->trap->context->processes.own_descriptors,
                                descriptor_name(file).text, real, sizeof(real));
    if (length > 0)
        program->script_path = arena_strndup(arena, real, (size_t)length);
}

static void watch(struct start *start)
{
    start->stop = exec_stop_await(start->trap);
    if (!(start->process = start->stop.process))
        return;
    char *path = read_link(start, "exe");
    char *mark = strstr(path, " (deleted)");
    if (mark && !mark[strlen(" (deleted)")])
        *mark = '\0';
    start->program.path = path;
    bool is_read = read_texts(start, "cmdline", &start->program.arguments);
    if (is_read && steps_have_rules(start->steps))
        name_script(start);
    if (is_read ? admit(start) : refuse(start, "program", "its arguments cannot be read")) {
        step_note_start(start->steps, start->process, start->stop.stack);
        exec_stop_release(&start->stop);
    } else {
        exec_stop_end(&start->stop, EXIT_REFUSED);
    }
}

static int read_arguments(struct start *start, uint64_t address)
{
    char *text = arena_alloc(&start->arena, ARGUMENT_LIMIT);

    for (size_t total = 0; address; address += sizeof(address)) {
        uint64_t argument = 0;
        int result = trap_read(start->trap, &argument, address, sizeof(argument));
        if (result || !argument ||
            (result = trap_read_text(start->trap, text, argument, ARGUMENT_LIMIT)))
            return result == -ENAMETOOLONG ? -E2BIG : result;
        if ((total += strlen(text) + 1 + sizeof(address)) > ARGUMENTS_LIMIT)
            return -E2BIG;
        VEC_PUSH(&start->arena, &start->program.arguments, arena_strdup(&start->arena, text));
    }
    return 0;
}

/* Fails as execve would for a file that is not there, so that a search of PATH leaves no records.
 */
static int find_file(struct start *start, int folder, const char *path)
{
    AUTO_CLOSE int from = *path && *path != '/' ? lookup_open_start(start->trap, folder) : -1;
    struct place place = PLACE_NONE;
    int result = *path ? lookup_place(start->trap,
                                      &(struct lookup){&start->arena, from < 0 ? -1 : from, path,
                                                       LOOKUP_FOLLOW, false, 0},
                                      &place)
                       : lookup_descriptor(start->trap, folder, &place);
    const char *found = NULL;

    if (!result)
        place_path(start->trap, &place, &start->arena, &found);
    place_close(&place);
    start->program.path = found ?: arena_strdup(&start->arena, path);
    return result == -ENOENT || result == -ENOTDIR ? result : 0;
}

/* A process has one tracer at most. Under a debugger, the arguments are taken as they are now. */
static long check_ahead(struct start *start)
{
    struct trap *trap = start->trap;
    bool has_folder = trap->request.data.nr == SYS_execveat;
    const __u64 *arguments = trap->request.data.args + has_folder;
    char path[PATH_MAX];
    int result = trap_read_text(trap, path, arguments[0], sizeof(path));

    if (result || (result = find_file(start, has_folder ? (int)arguments[-1] : AT_FDCWD, path)) ||
        (result = read_arguments(start, arguments[1])))
        return result;
    trap->unrepeatable = true;
    return trap_is_current(trap) && admit(start) ? TRAP_CONTINUE : -EPERM;
}

long programs_answer(struct steps *steps, struct trap *trap)
{
    struct start start = {.steps = steps, .trap = trap, .process = trap->caller->process};
    long answer = TRAP_ANSWERED;

    if (step_takes_call(steps, start.process)) {
        trap->unrepeatable = true;
        return TRAP_CONTINUE;
    }
    if (exec_stop_seize(trap))
        watch(&start);
    else
        answer = check_ahead(&start);
    arena_free(&start.arena);
    return answer;
}
