#include "ctl/enroll/pam_stack.h"
#include "ctl/enroll/sshd_settings.h"
#include "ctl/enroll/tool.h"
#include "tests/unit/unit.h"

#define OURS "account " PAM_CONTROL " pam_sbxsh.so\n"
#define DEBIAN                                                                \
    "account [success=1 new_authtok_reqd=done default=ignore] pam_unix.so \n" \
    "account requisite pam_deny.so\naccount required pam_permit.so\n"

static const char *pam_fault(const char *type, const char *text)
{
    const char *fault =
        pam_stack_fault(unit_arena(), unit_folder(), unit_write("cron", text), type);

    return fault ? fault : "";
}

TEST(debians_stack_reaches_the_module_by_every_kind_of_include)
{
    unit_write("common", DEBIAN OURS);
    CHECK_TEXT(pam_fault("account", "@include common\n"), "");
    CHECK_TEXT(pam_fault("account", "auth sufficient pam_rootok.so\naccount include common"), "");
    CHECK_TEXT(pam_fault("account", "-Account\tsubstack  common\n"), "");
    CHECK_TEXT(pam_fault("account", "account required \\\n /lib/security/pam_sbxsh.so a=b\n"), "");
}

TEST(a_stack_without_the_module_is_a_fault_unless_it_refuses_everyone)
{
    CHECK_CONTAINS(pam_fault("account", DEBIAN "# " OURS), "lacks pam_sbxsh.so");
    CHECK_CONTAINS(pam_fault("session", OURS), "lacks pam_sbxsh.so");
    CHECK_CONTAINS(pam_fault("account", "@include cron\n"), "lacks pam_sbxsh.so");
    CHECK_CONTAINS(pam_fault("account", ""), "lacks pam_sbxsh.so");
    CHECK_TEXT(pam_fault("account", "account required pam_deny.so\n"), "");
}

TEST(a_line_that_can_end_the_stack_or_jump_over_the_module_is_named)
{
    const char *fault = pam_fault("account", "\naccount sufficient pam_localuser.so\n" OURS);

    CHECK_CONTAINS(fault, "can skip pam_sbxsh.so after pam_localuser.so");
    CHECK_CONTAINS(fault, "/cron:2)");
    CHECK_CONTAINS(pam_fault("account", "account [success=done] a.so\n" OURS), "can skip");
    CHECK_CONTAINS(pam_fault("account", "account [ default=1 ] a.so\n" OURS), "can skip");
    CHECK_TEXT(pam_fault("account", OURS "account sufficient pam_localuser.so\n"), "");

    unit_write("inner", "account sufficient pam_localuser.so\n");
    CHECK_CONTAINS(pam_fault("account", "account include inner\n" OURS), "can skip");
    CHECK_TEXT(pam_fault("account", "account substack inner\n" OURS), "");
}

TEST(a_jump_counts_the_substack_that_holds_the_module_as_one_line)
{
    unit_write("common", DEBIAN OURS);
    CHECK_CONTAINS(pam_fault("account", "account [success=1] a.so\naccount substack common\n"),
                   "can skip");
    CHECK_TEXT(pam_fault("account", "account [success=1] a.so\naccount required b.so\n"
                                    "account substack common\n"),
               "");
}

TEST(blanks_around_an_equals_sign_hide_no_action)
{
    CHECK_CONTAINS(pam_fault("account", "account [success = done] a.so\n" OURS), "can skip");
    CHECK_CONTAINS(pam_fault("account", "account [success= 1] a.so\n" OURS), "can skip");
    CHECK_TEXT(pam_fault("account", "account [new_authtok_reqd = done] a.so\n" OURS), "");
}

TEST(the_module_must_be_able_to_refuse_and_come_before_pam_systemd)
{
    CHECK_CONTAINS(pam_fault("account", "account optional pam_sbxsh.so\n"), "ignores a refusal");
    CHECK_CONTAINS(
        pam_fault("session", "-session optional pam_systemd.so\nsession required pam_sbxsh.so\n"),
        "has pam_systemd.so");
}

#define REPORT                                                               \
    "forcecommand sbxsh --from-sshd\nexposeauthinfo yes\ndisableforwarding " \
    "yes\nallowtcpforwarding no\n"                                           \
    "allowstreamlocalforwarding no\nallowagentforwarding no\nx11forwarding no\npermittunnel no\n"
#define INCLUDE "Include sshd_config.d/*.conf\n"

static const char *sshd_fault(const char *config, const char *report)
{
    unit_write("sshd_config.d/00-sbxsh-agent.conf",
               sshd_drop_in_text(unit_arena(), "agent", false));
    string_list faults =
        sshd_faults(unit_arena(), unit_write("sshd_config", config), "agent", report, false);

    CU_ASSERT(faults.count <= 1);
    return faults.count ? faults.items[0] : "";
}

TEST(each_setting_that_sshd_reports_otherwise_is_a_fault)
{
    CHECK_TEXT(sshd_fault(INCLUDE, REPORT "permituserrc no"), "");
    CHECK_TEXT(sshd_fault(INCLUDE, REPORT "permituserrc yes"),
               "PermitUserRC is \"yes\", not \"no\"");
    CHECK_CONTAINS(sshd_fault(INCLUDE, REPORT), "PermitUserRC is \"\"");
}

TEST(the_drop_in_must_be_included_for_every_connection)
{
    const char *report = REPORT "permituserrc no";

    CHECK_TEXT(sshd_fault("  include=\"sshd_config.d/*.conf\"\r\n", report), "");
    CHECK_CONTAINS(sshd_fault("#" INCLUDE, report), "does not include");
    CHECK_CONTAINS(sshd_fault("Include sshd_config\n", report), "does not include");
    CHECK_CONTAINS(sshd_fault("Match Address 127.0.0.1\n" INCLUDE, report), "does not include");
}

TEST(an_earlier_match_for_some_connections_is_a_fault_and_a_later_one_is_not)
{
    const char *report = REPORT "permituserrc no";

    CHECK_TEXT(sshd_fault(INCLUDE "Match Address 10.0.0.0/8\nForceCommand none\n", report), "");
    CHECK_TEXT(sshd_fault("Match LocalPort 2\nPermitTunnel no\nMatch all\n" INCLUDE, report), "");
    unit_write("sshd_config.d/00-office.conf", "\nMatch User * address 10.*\n ForceCommand none\n");
    CHECK_CONTAINS(sshd_fault(INCLUDE, report),
                   "00-office.conf:2 comes first, and sets ForceCommand");
}

TEST(an_earlier_match_is_found_in_a_file_whose_quoted_name_has_a_space)
{
    const char *report = REPORT "permituserrc no";

    unit_write("our site.conf", "Match Address 10.*\n ForceCommand none\n");
    CHECK_CONTAINS(sshd_fault("Include \"our site.conf\"\n" INCLUDE, report), "comes first");
    CHECK_CONTAINS(sshd_fault("Include a our' 'site.conf\n" INCLUDE, report), "comes first");
}

TEST(a_tool_gives_its_status_and_both_outputs)
{
    struct error err;
    struct tool_result result =
        tool_run(unit_arena(), NULL, WORDS("sh", "-c", "echo a$HOME; cat; echo b >&2; exit 3"));

    CU_ASSERT_EQUAL(result.status, 3);
    CHECK_TEXT(result.output, "a\nb");
    CU_ASSERT_FALSE(tool_succeeds(unit_arena(), NULL, WORDS("no-such-tool", "x"), &err));
    CHECK_TEXT(err.text, "`no-such-tool x` failed with status 127: it is not installed");
}
