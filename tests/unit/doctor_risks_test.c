#include "tests/unit/doctor_findings.h"

#include "ctl/doctor/risks.h"
#include "lib/policy/load.h"

/* The findings of one level for `sandbox = { KEYS }` in a managed file. */
static const char *risks(const char *keys, struct risk_subject subject, enum finding_level level)
{
    struct policy_document document = {"p.conf", DOCUMENT_SBXSH,
                                       arena_printf(unit_arena(), "sandbox = { %s };", keys)};
    struct report report = empty_report();
    policy_documents documents = {0};
    struct policy policy;
    struct error err;

    VEC_PUSH(unit_arena(), &documents, document);
    if (!policy_load_managed(&policy, unit_arena(), &documents, &(struct policy_account){0}, &err))
        return arena_strdup(unit_arena(), err.text);
    risks_judge(&report, &policy, &subject);
    return findings_of(&report, level);
}

static const char *warnings(const char *keys)
{
    return risks(keys, (struct risk_subject){.home = unit_folder()}, FINDING_WARNING);
}

TEST(the_defaults_and_ordinary_grants_are_no_risk)
{
    CHECK_TEXT(warnings(""), "");
    CHECK_TEXT(warnings("workspaces = [\"~/work\"]; filesystem = { allowWrite = [\"bin\"]; };"
                        "network = { allowedDomains = [\"*.ok.test\", \"localhost:5173\"]; };"),
               "");
}

TEST(each_risky_switch_is_named_with_its_source)
{
    CHECK_CONTAINS(risks("enabled = false;", (struct risk_subject){0}, FINDING_PROBLEM),
                   "enabled = false (p.conf:1)");
    CHECK_CONTAINS(warnings("failIfUnavailable = false;"), "failIfUnavailable = false");
    CHECK_CONTAINS(warnings("allowDevToolAccess = true;"), "remove it from p.conf:1");
    CHECK_CONTAINS(warnings("filesystem = { disabled = true; };"), "filesystem.disabled = true");
    CHECK_CONTAINS(warnings("credentials = { defaults = false; };"), "defaults = false");
    CHECK_CONTAINS(warnings("credentials = { allowPlaintextInject = true; };"), "unencrypted");
}

TEST(an_excluded_command_is_a_risk)
{
    CHECK_CONTAINS(warnings("excludedCommands = [\"make *\"];"), "\"make *\" (p.conf:1)");
}

TEST(an_allowed_socket_is_a_problem_if_it_runs_programs_for_the_account)
{
    struct risk_subject subject = {.home = unit_folder()};

    VEC_PUSH(unit_arena(), &subject.sockets, unit_write("run/engine.sock", ""));
    CHECK_CONTAINS(
        risks("network = { allowUnixSockets = [\"~/run\"]; };", subject, FINDING_PROBLEM),
        "network.allowUnixSockets (p.conf:1) opens");
    CHECK_TEXT(risks("network = { allowUnixSockets = [\"~/run/db\"]; };", subject, FINDING_PROBLEM),
               "");
}

TEST(a_socket_that_is_known_to_run_programs_is_a_risk_even_where_it_is_absent)
{
    CHECK_CONTAINS(warnings("network = { allowUnixSockets = [\"~/.docker/run/docker.sock\"]; };"),
                   "docker.sock\" (p.conf:1) names a service that runs programs outside");
    CHECK_TEXT(warnings("network = { allowUnixSockets = [\"/run/postgresql\"]; };"), "");
}

TEST(a_write_grant_is_risky_above_or_below_a_folder_whose_files_get_run)
{
    const char *above = "filesystem = { allowWrite = [\"~/.local\"]; };";

    CHECK_CONTAINS(warnings(above), "/.local/bin, which is on PATH");
    CHECK_CONTAINS(warnings("workspaces = [\"/etc/cron.d\"];"), "write in /etc, which holds");
    CHECK_TEXT(warnings("filesystem = { allowWrite = [\"~/.local/binder\"]; };"), "");
    CHECK_TEXT(
        warnings("filesystem = { allowWrite = [\"~/.local\"]; denyWrite = [\"~/.local/bin\"]; };"),
        "");
    CHECK_TEXT(
        risks(above, (struct risk_subject){.home = unit_folder(), .login = true}, FINDING_WARNING),
        "");
}

TEST(a_host_rule_is_risky_if_it_opens_every_host_or_a_way_out)
{
    CHECK_CONTAINS(warnings("network = { allowedDomains = [\"*\"]; };"), "to any host");
    CHECK_CONTAINS(warnings("network = { allowedDomains = [\"localhost:22\"]; };"), "sshd");
    CHECK_CONTAINS(warnings("network = { allowedDomains = [\"127.0.0.0/8\"]; };"), "Docker");
    CHECK_CONTAINS(warnings("network = { allowedDomains = [\"169.254.0.0/16\"]; };"), "metadata");
    CHECK_TEXT(warnings("network = { allowedDomains = [\"169.254.0.0/16\"];"
                        "deniedDomains = [\"169.254.169.254:80\"]; };"),
               "");
}

TEST(a_mask_is_risky_until_it_names_its_hosts)
{
    const char *start = "network = { allowedDomains = [\"ok.test\"]; tlsTerminate = {}; };"
                        "credentials = { envVars = ( { name = \"KEY\"; mode = \"mask\";";

    CHECK_CONTAINS(warnings(arena_printf(unit_arena(), "%s } ); };", start)), "the mask of KEY");
    CHECK_TEXT(
        warnings(arena_printf(unit_arena(), "%s injectHosts = [\"ok.test\"]; } ); };", start)), "");
}
