#include "lib/policy/load.h"
#include "lib/policy/parse/tree.h"
#include "tests/unit/unit.h"

#include <glob.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *path_of(const char *name)
{
    return TEXT("%s/%s", unit_folder(), name);
}

/* The error, or "". Managed files lie in "etc". */
static const char *load(struct policy *policy, struct policy_sources sources)
{
    struct error err;

    *policy = (struct policy){0};
    sources.managed_folder = path_of("etc");
    return policy_load(policy, unit_arena(), &sources, &err) ? "" : TEXT("%s", err.text);
}

static string_list one(const char *text)
{
    string_list list = {0};

    if (text)
        VEC_PUSH(unit_arena(), &list, text);
    return list;
}

static const char *error_of(const char *settings)
{
    struct policy policy;

    return load(&policy, (struct policy_sources){.settings = one(settings)});
}

TEST(without_a_managed_folder_the_defaults_apply)
{
    struct policy policy;

    CHECK_TEXT(load(&policy, (struct policy_sources){0}), "");
    CU_ASSERT(policy.enabled.on && !policy.files.count && !policy.notices.count);
}

TEST(managed_files_are_read_in_byte_order_without_dotfiles_or_other_suffixes)
{
    static const char *const names[] = {"policy.conf", "policy.d/10.conf", "policy.d/9.conf",
                                        "policy.d/Z.conf", "policy.d/a.conf"};
    struct policy policy;

    for (size_t i = COUNT_OF(names); i-- > 0;)
        unit_write(TEXT("etc/%s", names[i]), TEXT("\nsandbox = { shell = \"/%zu\"; };", i));
    unit_write("etc/policy.d/.hidden.conf", "broken");
    unit_write("etc/policy.d/a.conf.dpkg-old", "broken");
    CHECK_TEXT(load(&policy, (struct policy_sources){0}), "");
    CU_ASSERT(policy.files.count == COUNT_OF(names));
    for (size_t i = 0; i < policy.files.count && i < COUNT_OF(names); i++)
        CHECK_TEXT(policy.files.items[i], path_of(TEXT("etc/%s", names[i])));
    CHECK_TEXT(policy.shell.text, "/4");
    CHECK_TEXT(policy.shell.origin.source, path_of("etc/policy.d/a.conf:2"));
}

TEST(a_dangling_link_among_the_managed_files_is_an_error)
{
    static const char *const names[] = {"etc", "etc/policy.conf", "etc/policy.d",
                                        "etc/policy.d/a.conf"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        CHECK_TEXT(error_of(NULL), "");
        CU_ASSERT(symlink("nowhere", path_of(names[i])) == 0);
        CHECK_CONTAINS(error_of(NULL), TEXT("%s: a link that leads nowhere; nothing", names[i]));
        unlink(path_of(names[i]));
        if (i % 2 == 0)
            mkdir(path_of(names[i]), 0755);
    }
}

/* The error for a caller whom a file's mode binds, even if that is root. */
static const char *error_without_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[2] = {0};

    CU_ASSERT_FATAL(syscall(SYS_capget, &header, held) == 0);
    struct __user_cap_data_struct lowered[2] = {held[0], held[1]};
    lowered[0].effective = lowered[1].effective = 0;
    CU_ASSERT_FATAL(syscall(SYS_capset, &header, lowered) == 0);
    const char *error = error_of(NULL);
    CU_ASSERT_FATAL(syscall(SYS_capset, &header, held) == 0);
    return error;
}

TEST(an_unreadable_managed_file_or_folder_is_an_error)
{
    static const char *const names[] = {"etc", "etc/policy.d", "etc/policy.d/a.conf"};

    unit_write("etc/policy.d/a.conf", "");
    CHECK_TEXT(error_without_capabilities(), "");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        chmod(path_of(names[i]), 0);
        CHECK_CONTAINS(error_without_capabilities(), "Permission denied");
        chmod(path_of(names[i]), 0755);
    }
}

TEST(settings_are_json_text_or_a_file_whose_name_gives_its_syntax)
{
    struct policy_sources sources = {0};
    struct policy policy;

    VEC_PUSH(unit_arena(), &sources.settings,
             unit_write("a.CONF", "sandbox = { shell = \"/a\"; workspaces = [\"/a\"]; };"));
    VEC_PUSH(unit_arena(), &sources.settings,
             unit_write("b", "{\"sandbox\": {\"workspaces\": [\"/b\"]}}"));
    VEC_PUSH(unit_arena(), &sources.settings, "{\"sandbox\": {\"shell\": \"/c\"}}");
    CHECK_TEXT(load(&policy, sources), "");
    CU_ASSERT(policy.workspaces.count == 2 && policy.files.count == 2);
    CHECK_TEXT(policy.shell.text, "/c");
    CHECK_TEXT(policy.shell.origin.source, "--settings");
}

TEST(settings_that_are_no_small_regular_file_are_refused_at_once)
{
    const char *big = unit_write("big", "");

    CHECK_TEXT(error_of(big), "");
    CU_ASSERT(truncate(big, DOCUMENT_MAX_BYTES + 1) == 0 && mkfifo(path_of("fifo"), 0600) == 0);
    CHECK_CONTAINS(error_of(big), "larger than");
    CHECK_CONTAINS(error_of(path_of("fifo")), "not read from a pipe");
    CHECK_CONTAINS(error_of(unit_folder()), "not a regular file");
    CHECK_CONTAINS(error_of(path_of("absent")), "No such file or directory; correct this");
    CHECK_CONTAINS(error_of(""), "the value is empty");
}

TEST(added_folders_and_hosts_count_unless_flags_may_only_narrow)
{
    struct policy_sources sources = {.added_dirs = one("~a*"), .allowed_hosts = one("a.test")};
    struct policy policy;

    CHECK_TEXT(load(&policy, sources), "");
    CU_ASSERT(policy.added_dirs.count == 1 && policy.allowed_domains.count == 1);
    unit_write("etc/policy.conf", "sandbox = { userSettings = \"narrow\"; };");
    CHECK_TEXT(load(&policy, sources), "");
    CU_ASSERT(!policy.added_dirs.count && !policy.allowed_domains.count);
    CU_ASSERT(policy.notices.count == 2);
}

TEST(a_bad_flag_is_named)
{
    struct policy policy;

    CHECK_CONTAINS(load(&policy, (struct policy_sources){.added_dirs = one("")}), "--add-dir: ");
    CHECK_CONTAINS(load(&policy, (struct policy_sources){.allowed_hosts = one("a b")}),
                   "--allow-host: ");
}

TEST(ignored_settings_are_not_even_read)
{
    struct policy_sources sources = {.settings = one("{broken"), .added_dirs = one("/a")};
    struct policy policy;

    CHECK_CONTAINS(load(&policy, sources), "--settings: not valid JSON");
    unit_write("etc/policy.conf", "sandbox = { userSettings = \"ignore\"; };");
    CHECK_TEXT(load(&policy, sources), "");
    CU_ASSERT(policy.narrow_only && !policy.added_dirs.count && policy.notices.count == 2);
}

TEST(long_lists_are_read_whole)
{
    const char *path = unit_write("etc/policy.conf", "");
    FILE *file = fopen(path, "we");
    struct policy policy;

    if (!file)
        abort();
    fputs("sandbox = { filesystem = { denyRead = [", file);
    for (int i = 0; i < 30000; i++)
        fprintf(file, "\"/srv/data/%d\",\n", i);
    fputs("]; }; };", file);
    fclose(file);
    CHECK_TEXT(load(&policy, (struct policy_sources){.settings = one(path)}), "");
    CU_ASSERT(policy.deny_read.count == 60000);
}

TEST(settings_files_from_real_projects_load)
{
    glob_t found;

    if (glob("../shared/data/settings/*.json", 0, NULL, &found) != 0) {
        unit_skip("no files in ../shared/data/settings");
        return;
    }
    for (size_t i = 0; i < found.gl_pathc; i++)
        CHECK_TEXT(error_of(found.gl_pathv[i]), "");
    globfree(&found);
}
