#include "ctl/doctor/trial.h"

#include "ctl/enroll/tool.h"
#include "lib/plan/plan.h"

#include <string.h>

#define UNCONFINED "trial=unconfined"
#define CONFINED "trial=confined"
#define PROXY_SILENT "proxy=silent"
#define LAST_STATUS 3 /* only after a failure does sbxsh say all that it knows */

/*
 * The proxy is sent what is no request, so it answers by itself and connects nowhere. Only bash has
 * /dev/tcp. The first words are for whoever reads the audit log.
 */
static const char *script(struct arena *arena)
{
    return arena_printf(arena,
                        ": sbxctl doctor; test -r " PLAN_MARKER " || { echo " UNCONFINED
                        "; exit; }; "
                        "echo " CONFINED "; test -z \"$BASH_VERSION\" || "
                        "(exec 3<>/dev/tcp/127.0.0.1/%d && printf 'trial\\r\\n\\r\\n' >&3 && "
                        "read -r -t 15 answer <&3) 2>/dev/null || echo " PROXY_SILENT "; exit %d",
                        PLAN_HTTP_PORT, LAST_STATUS);
}

/* What sbxsh said, without the script's own lines. */
static const char *complaints(struct arena *arena, const char *output)
{
    char *rest = arena_strdup(arena, output);
    const char *kept = "";

    for (const char *line; (line = strsep(&rest, "\n")) && strlen(kept) < 2000;)
        if (strcmp(line, CONFINED) != 0 && strcmp(line, PROXY_SILENT) != 0)
            kept = arena_printf(arena, "%s\n%s", kept, line);
    return tool_one_line(arena, kept);
}

static void check_limits(struct report *report, const char *output)
{
    char *rest = arena_strdup(report->arena, output);

    for (const char *line; (line = strsep(&rest, "\n"));)
        if (!strncmp(line, "sbxsh: limits.", strlen("sbxsh: limits.")))
            report_warn(report,
                        "enrol the account, set the limit in managed policy, and give sbxpolicyd "
                        "the cgroup controllers cpu, memory and pids; or remove the limit",
                        "%s", line + strlen("sbxsh: "));
}

bool trial_check(struct report *report, const char *sbxsh, const struct passwd *as)
{
    struct arena *arena = report->arena;
    struct tool_result result = tool_run(arena, as, WORDS(sbxsh, "-c", script(arena)));
    const char *said = complaints(arena, result.output);
    bool confined = result.status == LAST_STATUS && strstr(result.output, CONFINED);

    if (strstr(result.output, UNCONFINED))
        report_problem(report,
                       "remove enabled = false or failIfUnavailable = false from managed policy, "
                       "and mend what is reported about the kernel",
                       "a trial command ran unconfined");
    else if (!confined)
        report_problem(report, "mend the other problems first; then do as the message says",
                       "a trial command failed with status %d: %s", result.status, said);
    else if (strstr(result.output, PROXY_SILENT))
        report_problem(report, "install sbxsh again, with the libraries that sbxproxy needs",
                       "a trial command ran confined, but its proxy did not answer%s%s",
                       said[0] ? ": " : "", said);
    else
        report_ok(report, "a trial command ran confined");
    check_limits(report, result.output);
    return confined;
}
