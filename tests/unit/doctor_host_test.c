#include "tests/unit/doctor_findings.h"

#include "ctl/doctor/ownership.h"
#include "ctl/doctor/processes.h"
#include "ctl/doctor/rights.h"
#include "ctl/doctor/routes.h"
#include "ctl/doctor/service.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

TEST(a_report_is_printed_as_plain_text_with_each_finding_once)
{
    struct report report = empty_report();
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    report.topic = "a\a";
    report_ok(&report, "fine");
    report_problem(&report, "do\nthis", "%s", "\033[2J");
    report_problem(&report, "do\nthis", "%s", "\033[2J");
    report_print(&report, out);
    fclose(out);
    CHECK_TEXT(text, "ok       a\\x07: fine\n"
                     "PROBLEM  a\\x07: \\x1b[2J\n"
                     "         remedy: do\\x0athis\n"
                     "\n1 problem, 0 warnings, 0 skipped\n");
    free(text);
}

TEST(a_path_in_a_remedy_is_one_word_to_a_shell)
{
    struct report report = empty_report();

    CHECK_TEXT(report_quote(&report, "/etc/a-b.conf"), "/etc/a-b.conf");
    CHECK_TEXT(report_quote(&report, "/a $(b)'c"), "'/a $(b)'\\''c'");
    CHECK_TEXT(report_quote(&report, "''"), "''\\'''\\'''");
    CHECK_TEXT(report_quote(&report, ""), "''");
}

static const char *owned(struct file_facts file, bool managed, enum finding_level level)
{
    struct report report = empty_report();

    ownership_judge(&report, &file, managed, 1000);
    return findings_of(&report, level);
}

TEST(a_users_own_build_is_fine_until_an_account_is_enrolled)
{
    const struct file_facts file = {"/b/sbxsh", FILE_PROGRAM, 1000, S_IFREG | 0775};

    CHECK_TEXT(owned(file, false, FINDING_WARNING), "");
    CHECK_TEXT(owned(file, false, FINDING_PROBLEM), "");
    CHECK_CONTAINS(owned(file, true, FINDING_PROBLEM), "chown root /b/sbxsh");
    CHECK_CONTAINS(owned(file, true, FINDING_PROBLEM), "chmod go-w /b/sbxsh");
}

TEST(each_kind_of_file_has_the_modes_that_are_wrong_for_it)
{
    static const struct {
        enum file_role role;
        mode_t good, bad;
        enum finding_level level;
        const char *remedy;
    } cases[] = {
        {FILE_ABOVE, S_IFDIR | 01777, S_IFDIR | 0777, FINDING_PROBLEM, "chmod go-w /x"},
        {FILE_PUBLIC, S_IFDIR | 0755, S_IFDIR | 01777, FINDING_PROBLEM, "chmod go-w /x"},
        {FILE_PUBLIC, S_IFREG | 0644, S_IFREG | 0600, FINDING_WARNING, "chmod o+rX /x"},
        {FILE_PROGRAM, S_IFREG | 0755, S_IFREG | 04755, FINDING_PROBLEM, "chmod ug-s /x"},
        {FILE_LOG, S_IFREG | 0640, S_IFREG | 0644, FINDING_PROBLEM, "chmod o-r /x"},
        {FILE_SECRET, S_IFREG | 0600, S_IFREG | 0640, FINDING_PROBLEM, "chmod go= /x"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct file_facts file = {"/x", cases[i].role, 0, cases[i].good};
        CHECK_TEXT(owned(file, true, cases[i].level), "");
        file.mode = cases[i].bad;
        CHECK_CONTAINS(owned(file, true, cases[i].level), cases[i].remedy);
    }
}

#define STATUS(name, state, rest) "Name:\t" name "\nState:\t" state "\nUid:\t7\t7\t7\t7\n" rest
#define BARE "NSpid:\t90\nThreads:\t1\nNoNewPrivs:\t0\nSeccomp:\t0\n"
#define FILTERED "NoNewPrivs:\t1\nSeccomp:\t2\n"

static bool unconfined(const char *status, const char *program, bool lacks_marker)
{
    return processes_is_unconfined(&(struct process_facts){status, program, lacks_marker}, 7,
                                   "/usr/bin/sbxsh", "Name:\tsbxctl\nNSpid:\t12\n");
}

TEST(a_process_counts_as_confined_only_with_every_sign_of_a_sandbox)
{
    CU_ASSERT(!unconfined(STATUS("vi", "S", "NSpid:\t90\t2\n" FILTERED), "/usr/bin/vi", false));
    CU_ASSERT(unconfined(STATUS("vi", "S", "NSpid:\t90\t2\n" FILTERED), "/usr/bin/vi", true));
    CU_ASSERT(unconfined(STATUS("vi", "S", "NSpid:\t90\n" FILTERED), "/usr/bin/vi", false));
    CU_ASSERT(unconfined(STATUS("vi", "S", "NSpid:\t90\t2\nSeccomp:\t2\n"), "/usr/bin/vi", false));
    CU_ASSERT(unconfined(STATUS("vi", "S", "NSpid:\t90\t2\nNoNewPrivs:\t1\n"), NULL, false));
}

TEST(sbxsh_and_sshd_are_known_by_their_files_where_those_can_be_read)
{
    CU_ASSERT(!unconfined(STATUS("sbxsh", "S", BARE), "/usr/bin/sbxsh (deleted)", true));
    CU_ASSERT(!unconfined(STATUS("sshd", "S", BARE), "/usr/sbin/sshd", true));
    CU_ASSERT(!unconfined(STATUS("sshd", "S", BARE), NULL, false));
    CU_ASSERT(unconfined(STATUS("sbxsh", "S", BARE), "/home/a/sbxsh", true));
    CU_ASSERT(unconfined(STATUS("sbxsh", "S", BARE), "/usr/bin/sbxsh2", true));
}

TEST(processes_that_have_ended_or_are_anothers_do_not_count)
{
    CU_ASSERT(!unconfined("", NULL, false));
    CU_ASSERT(!unconfined(STATUS("vi", "Z", BARE), NULL, false));
    CU_ASSERT(unconfined(STATUS("vi", "Z", "Threads:\t2\n"), NULL, false));
    CU_ASSERT(!unconfined("Name:\tvi\nUid:\t70\t70\t70\t70\n" BARE, NULL, false));
    CU_ASSERT(unconfined("Name:\tvi\nUid:\t0\t7\t0\t7\n" BARE, NULL, false));
}

TEST(a_workstations_account_is_warned_only_of_groups_that_act_inside)
{
    const char *names[] = {"users", "docker", "adm"};
    const string_list groups = {names, COUNT_OF(names), 0};
    struct report login = empty_report();
    struct report kept = empty_report();

    rights_judge_groups(&login, "ann", &groups, true);
    rights_judge_groups(&kept, "ann", &groups, false);
    CU_ASSERT(login.findings.count == 2 && kept.findings.count == 1);
    CHECK_CONTAINS(findings_of(&login, FINDING_WARNING), "gpasswd --delete ann docker");
    CHECK_CONTAINS(findings_of(&kept, FINDING_WARNING), "gpasswd --delete ann adm");
}

TEST(an_answer_of_sudo_that_is_not_understood_is_not_taken_for_no_rights)
{
    struct report report = empty_report();

    rights_judge_sudo(&report, &(struct tool_result){1, "sudo: no valid sudoers sources found"});
    CHECK_TEXT(findings_of(&report, FINDING_OK), "");
    CHECK_CONTAINS(findings_of(&report, FINDING_SKIPPED), "no valid sudoers");
}

static unsigned cron_line(const char *text)
{
    return routes_cron_line(arena_strdup(unit_arena(), text), "agent");
}

TEST(a_system_crontab_names_an_account_only_in_the_users_field)
{
    CU_ASSERT(cron_line("# 1 2 3 4 5 agent x\nMAILTO = a b c agent\n* * * * * root agent\n1") == 0);
    CU_ASSERT(cron_line("\r\n  */5 *\t* * mon  agent make\r\n") == 2);
    CU_ASSERT(cron_line("@reboot agent make") == 1);
}

TEST(a_daemon_with_no_policy_or_of_another_release_is_reported)
{
    struct report report = empty_report();

    service_judge(&report, &(struct daemon_state){"0.0.1", false, "policy.conf:3: bad"});
    CHECK_CONTAINS(findings_of(&report, FINDING_PROBLEM), "can run nothing: policy.conf:3: bad");
    CHECK_CONTAINS(findings_of(&report, FINDING_WARNING), "release 0.0.1");
}
