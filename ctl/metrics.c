/* sbxctl metrics: this host's state in Prometheus's text format. */
#include "ctl/accounts.h"
#include "ctl/approve/pending.h"
#include "ctl/command.h"
#include "ctl/explain/lint.h"
#include "ctl/log/counts.h"
#include "ctl/sessions.h"
#include "lib/base/json_file.h"
#include "lib/base/log.h"
#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/daemon/call.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void describe(const char *name, const char *type, const char *help)
{
    printf("# HELP sbxsh_%s %s\n# TYPE sbxsh_%s %s\n", name, help, name, type);
}

/* `labels` are names and values by turns, up to a NULL. An empty value is left out. */
static void sample(struct arena *arena, const char *name, const char *const *labels, int64_t value)
{
    bool opened = false;

    printf("sbxsh_%s", name);
    for (; labels && labels[0]; labels += 2) {
        if (!labels[1][0])
            continue;
        printf("%s%s=\"", opened ? "," : "{", labels[0]);
        for (const char *at = text_escape(arena, labels[1]); *at; at++)
            printf("%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
        putchar('"');
        opened = true;
    }
    printf("%s %" PRId64 "\n", opened ? "}" : "", value);
}

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void gauge(struct arena *arena, const char *name, const char *help, int64_t value)
{
    describe(name, "gauge", help);
    sample(arena, name, NULL, value);
}

static void print_daemon(struct arena *arena)
{
    struct daemon_state state;
    struct error ignored; /* doctor says why */
    bool up = call_for_state(&state, DAEMON_STATUS, &ignored);

    describe("build_info", "gauge", "The release of sbxsh.");
    sample(arena, "build_info", LABELS("version", SBXSH_VERSION), 1);
    gauge(arena, "daemon_up", "Whether sbxpolicyd answers.", up);
    gauge(arena, "policy_loaded", "Whether it has a policy, without which accounts run nothing.",
          up && state.has_policy);
    gauge(arena, "policy_current", "Whether that is the policy in the files.",
          up && state.has_policy && !state.fault[0]);
}

/* Saved approvals are each host's own, and would make every host differ. */
static const char *checksum(struct arena *arena, const policy_documents *documents)
{
    uint64_t sum = 0;

    VEC_EACH (each, documents)
        if (strcmp(path_name(each->name), APPROVED_NAME) != 0)
            sum = path_hash(arena_printf(arena, "%" PRIx64 "%s\n%s", sum, each->name, each->text));
    return arena_printf(arena, "%016" PRIx64, sum);
}

static void print_policy(struct arena *arena)
{
    struct lint lint = {.arena = arena};
    policy_documents documents;
    struct error ignored; /* policy_current is 0 then */

    if (!policy_read_managed(&documents, arena, POLICY_FOLDER, true, &ignored) ||
        !lint_managed(&lint, &documents, POLICY_FOLDER, NULL, &ignored))
        return;
    describe("policy_info", "gauge", "A checksum of the managed files, less saved approvals.");
    sample(arena, "policy_info", LABELS("checksum", checksum(arena, &documents)), 1);
    gauge(arena, "policy_warnings", "Settings and files that have no effect; see sbxctl check.",
          (int64_t)lint.warnings.count);
}

static void print_accounts(struct arena *arena, const account_list *accounts)
{
    session_list sessions = sessions_find(arena);

    describe("accounts", "gauge", "Accounts, as sbxctl accounts lists them.");
    for (int keep_shell = 0; keep_shell < 2; keep_shell++)
        for (enum account_state state = 0; state < ACCOUNT_STATES; state++) {
            int64_t count = 0;
            VEC_EACH (account, accounts)
                count += account->keep_shell == keep_shell && account->state == state;
            sample(
                arena, "accounts",
                LABELS("kind", account_kind_name(keep_shell), "state", account_state_name(state)),
                count);
        }
    describe("sessions", "gauge", "Running sandboxes of each enrolled account.");
    VEC_EACH (account, accounts) {
        int64_t count = 0;
        VEC_EACH (session, &sessions)
            count += session->uid == account->uid;
        if (account->state == ACCOUNT_ENROLLED)
            sample(arena, "sessions", LABELS("account", account->name), count);
    }
    gauge(arena, "approvals_pending", "Requests that wait for an answer.",
          (int64_t)pending_find(arena).all.count);
}

static void print_totals(struct arena *arena, json_object *totals)
{
    describe("audit_records_total", "counter", "Records in the audit log.");
    json_object_object_foreach(totals, account, counts)
    {
        json_object_object_foreach(counts, key, count)
        {
            char *verdict = arena_strdup(arena, key);
            const char *event = strsep(&verdict, " ");
            sample(arena, "audit_records_total",
                   LABELS("account", account, "event", event, "verdict", verdict ?: ""),
                   json_object_get_int64(count));
        }
    }
}

static int run(struct arena *arena, char **words)
{
    account_list accounts;
    struct error err;

    if (words[0])
        return EXIT_USAGE;
    if (geteuid() != 0) {
        log_line("only root can see every account's sessions and records; use sudo");
        return EXIT_FAILURE;
    }
    /* All that can fail comes first, so that a collector never gets half of the text. */
    AUTO_JSON json_object *totals = log_counts_update(arena, &err);
    if (!totals || !accounts_list(&accounts, arena, &err))
        return error_report(&err);
    print_daemon(arena);
    print_policy(arena);
    print_accounts(arena, &accounts);
    print_totals(arena, totals);
    return EXIT_SUCCESS;
}

CTL_COMMAND(metrics, "", "print gauges and counters in Prometheus's text format", run);
