#include "ctl/enroll/pam_stack.h"

#include "lib/base/io.h"
#include "lib/base/path.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VENDOR_FOLDER "/usr/lib/pam.d"
#define BLANKS " \t\r"

enum {
    MOST_DEPTH = 8
};

struct pam_line {
    const char *control;
    const char *module; /* its file's name alone */
    const char *place;
    bool opens_substack;
};

typedef VEC(struct pam_line) pam_lines;

struct reading {
    struct arena *arena;
    const char *folder;
    const char *type;
};

static const struct {
    const char *service;
    const char *type;
} watched[] = {
    /* These start programs without the account's shell. */
    {"cron", "account"},
    {"crond", "account"},
    {"atd", "account"},
    {"systemd-user", "account"},
    {"other", "account"}, /* stands for each service without a file */
    /* These start the shell. */
    {"sshd", "session"},
    {"login", "session"},
    {"su", "session"},
    {"su-l", "session"},
};

const char *pam_stack_module(struct arena *arena)
{
    const char *path = NULL;
    glob_t found;

    /* PAM's own modules show which of these folders it uses. */
    if (glob("{,/usr}/lib{,64,/*}/security/pam_permit.so", GLOB_BRACE, NULL, &found) != 0)
        return NULL;
    for (size_t i = 0; i < found.gl_pathc && !path; i++) {
        const char *beside = path_join(arena, path_parent(arena, found.gl_pathv[i]), PAM_MODULE);
        if (access(beside, R_OK) == 0)
            path = beside;
    }
    globfree(&found);
    return path;
}

/* A word, or all that is between brackets. "" at the end. */
static const char *next_word(char **rest)
{
    if (!*rest)
        return "";
    *rest += strspn(*rest, BLANKS);
    return strsep(rest, **rest == '[' ? "]" : BLANKS);
}

static const struct pam_line *find_module(const pam_lines *lines, const char *module)
{
    VEC_EACH (line, lines)
        if (!strcmp(line->module, module))
            return line;
    return NULL;
}

static void read_lines(const struct reading *reading, const char *file, pam_lines *lines, int depth)
{
    struct arena *arena = reading->arena;
    const char *path = path_join(arena, reading->folder, file);
    char *text = depth < MOST_DEPTH ? io_read_file(arena, AT_FDCWD, path, 1 << 20, NULL) : NULL;
    unsigned number = 0;

    for (char *rest; (rest = strsep(&text, "\n"));) {
        const char *place = arena_printf(arena, "%s:%u", path, ++number);
        rest[strcspn(rest, "#")] = '\0';
        while (text && rest[0] && rest[strlen(rest) - 1] == '\\') {
            rest = arena_printf(arena, "%.*s %s", (int)strlen(rest) - 1, rest, strsep(&text, "\n"));
            number++;
        }
        const char *type = next_word(&rest);
        const char *control = next_word(&rest);
        const char *module = next_word(&rest);
        pam_lines inner = {0};

        if (!strcmp(type, "@include"))
            read_lines(reading, control, lines, depth + 1);
        if (strcasecmp(type + (type[0] == '-'), reading->type) != 0)
            continue;
        /* Nothing in a substack can end or skip what lies around it. */
        if (!strcasecmp(control, "substack"))
            read_lines(reading, module, &inner, depth + 1);
        if (find_module(&inner, PAM_MODULE) || find_module(&inner, "pam_systemd.so")) {
            VEC_EACH (line, &inner) {
                line->opens_substack |= line == inner.items;
                VEC_PUSH(arena, lines, *line);
            }
        } else if (!strcasecmp(control, "include")) {
            read_lines(reading, module, lines, depth + 1);
        } else {
            VEC_PUSH(arena, lines,
                     (struct pam_line){control, strchr(module, '/') ? path_name(module) : module,
                                       place, false});
        }
    }
}

static bool can_refuse(const char *control)
{
    return !strcasecmp(control, "required") || !strcasecmp(control, "requisite") ||
           strstr(control, "default=die") || strstr(control, "default=bad");
}

/* Whether a stack can succeed without the line that comes `distance` after one with this control.
 */
static bool can_skip(struct arena *arena, const char *control, long distance)
{
    char *rest = arena_strdup(arena, control + (control[0] == '['));

    /* PAM takes blanks around the "=" too. */
    for (const char *result; (result = strtok_r(NULL, BLANKS "=", &rest));) {
        const char *action = strtok_r(NULL, BLANKS "=", &rest);
        /* An expired password ends Debian's stack early, but not in success. */
        if (action && strcmp(result, "new_authtok_reqd") != 0 &&
            (!strcmp(action, "done") || strtol(action, NULL, 10) >= distance))
            return true;
    }
    return !strcasecmp(control, "sufficient");
}

/* A jump takes a substack for one line, so it passes all of one if it passes the first line. */
static long distance_to(const struct pam_line *ours, const struct pam_line *from)
{
    const struct pam_line *line = from + 1;

    while (line < ours && !line->opens_substack)
        line++;
    return line - from;
}

const char *pam_stack_fault(struct arena *arena, const char *folder, const char *file,
                            const char *type)
{
    pam_lines lines = {0};

    read_lines(&(struct reading){arena, folder, type}, file, &lines, 0);
    if (lines.count && !strcmp(lines.items[0].module, "pam_deny.so") &&
        can_refuse(lines.items[0].control))
        return NULL;

    const struct pam_line *ours = find_module(&lines, PAM_MODULE);
    const char *stack = arena_printf(arena, "the %s stack of %s", type, file);
    if (!ours)
        return arena_printf(arena, "%s lacks " PAM_MODULE, stack);
    if (!can_refuse(ours->control))
        return arena_printf(arena, "%s ignores a refusal by " PAM_MODULE " (%s)", stack,
                            ours->place);
    for (const struct pam_line *line = lines.items; line < ours; line++) {
        if (can_skip(arena, line->control, distance_to(ours, line)))
            return arena_printf(arena, "%s can skip " PAM_MODULE " after %s (%s)", stack,
                                line->module, line->place);
        if (!strcmp(line->module, "pam_systemd.so"))
            return arena_printf(arena, "%s has pam_systemd.so (%s) before " PAM_MODULE, stack,
                                line->place);
    }
    return NULL;
}

string_list pam_stack_faults(struct arena *arena)
{
    string_list faults = {0};

    for (size_t i = 0; i < COUNT_OF(watched); i++) {
        const char *file = path_join(arena, PAM_FOLDER, watched[i].service);
        if (access(file, F_OK) < 0)
            file = path_join(arena, VENDOR_FOLDER, watched[i].service);
        const char *fault = access(file, F_OK) == 0
                                ? pam_stack_fault(arena, PAM_FOLDER, file, watched[i].type)
                                : NULL;
        if (fault)
            VEC_PUSH(arena, &faults, fault);
    }
    return faults;
}
