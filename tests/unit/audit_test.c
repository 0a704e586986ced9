#include "tests/unit/unit.h"

#include "ctl/log/reader.h"
#include "lib/daemon/audit/budget.h"
#include "lib/daemon/audit/file.h"
#include "lib/daemon/audit/secrets.h"
#include "lib/daemon/audit/write.h"
#include "shell/record/records.h"

#include <string.h>
#include <unistd.h>

static void keep_line(void *lines, const char *line, size_t length)
{
    VEC_PUSH(unit_arena(), (string_list *)lines, arena_strndup(unit_arena(), line, length));
}

static string_list logged(void)
{
    string_list lines = {0};
    log_files files = {0};

    CU_ASSERT(log_open(&files, unit_arena(), unit_folder()));
    VEC_EACH (file, &files)
        CU_ASSERT(log_scan(file, keep_line, &lines));
    log_close(&files);
    return lines;
}

static const char *line_at(size_t index)
{
    string_list lines = logged();

    return index < lines.count ? lines.items[index] : "";
}

/* The events that the lines with that part stand for. */
static long count_with(const char *part)
{
    string_list lines = logged();
    long count = 0;

    VEC_EACH (line, &lines) {
        json_object *record = strstr(*line, part) ? json_tokener_parse(*line) : NULL;
        count += record ? log_count(record) : 0;
        json_object_put(record);
    }
    return count;
}

static void start(struct records *records)
{
    records_start(records, "5e55", "/work");
    records->audit.folder = unit_folder();
    records->audit.account = "agent";
}

static void run(struct records *records, const char *argument, pid_t pid)
{
    const char *argv[] = {"tool", argument};

    records_exec(records,
                 &(struct recorded_exec){
                     "abc", "/bin/tool", {argv, 2, 0}, "/work", pid, 1, "allowed", NULL, false});
}

static const char *hidden(const char *before, const char *text)
{
    return audit_hide_secrets(unit_arena(), before, text);
}

TEST(a_secret_that_nobody_declared_is_known_by_its_place_or_its_prefix)
{
    CHECK_TEXT(hidden("-H", "Authorization: Bearer abc.def-123"), "Authorization: Bearer [secret]");
    CHECK_TEXT(hidden("", "curl -H 'X-Api-Key: hunter22' x"), "curl -H 'X-Api-Key: [secret]' x");
    CHECK_TEXT(hidden("", "DB_PASSWORD=\"hunter22\" run"), "DB_PASSWORD=\"[secret]\" run");
    CHECK_TEXT(hidden("--password", "hunter22"), "[secret]");
    CHECK_TEXT(hidden("-su", "ann:hunter22"), "ann:[secret]");
    CHECK_TEXT(hidden("", "curl -fsU ann:hunter22 a"), "curl -fsU ann:[secret] a");
    CHECK_TEXT(hidden("", "run a-menu day:monday"), "run a-menu day:monday");
    CHECK_TEXT(hidden("", "login --token hunter22 now"), "login --token [secret] now");
    CHECK_TEXT(hidden("-u", "me:hunter22"), "me:[secret]");
    CHECK_TEXT(hidden("", "https://me:pw@host:80/a?token=hunter22&b"),
               "https://me:[secret]@host:80/a?token=[secret]&b");
    CHECK_TEXT(hidden("", TEXT("/a/ghp_%s/b", unit_repeat("x", 36))), "/a/[secret]/b");
}

TEST(a_variable_that_is_named_like_a_secret_and_a_private_key_are_hidden)
{
    const char *random = unit_repeat("aB3", 12);

    CHECK_TEXT(hidden("", "STRIPE_KEY=hunter22 GITHUB_PAT='a b' run"),
               "STRIPE_KEY=[secret] GITHUB_PAT='[secret]' run");
    CHECK_TEXT(hidden("env", "TF_TOKEN_app_example_io=a&b"), "TF_TOKEN_app_example_io=[secret]");
    CHECK_TEXT(hidden("-H", "Cookie: id=hunter22"), "Cookie: [secret]");
    CHECK_TEXT(hidden("", TEXT("a hf_%s npm_%s", random, random)), "a [secret] [secret]");
    CHECK_TEXT(
        hidden("", TEXT("echo '--BEGIN PRIVATE KEY-----\n%s\n--END PRIVATE KEY-----' %s", random,
                        random)),
        TEXT("echo '--BEGIN PRIVATE KEY-----\n[secret]\n--END PRIVATE KEY-----' %s", random));
    const char *plain =
        "CACHE_KEY=deadbeef SSH_KEY=/home/a/.ssh/id npm_config_registry_of_the_whole_team "
        "sort --key=2,2nr A_KEY= shutdown";
    CHECK_TEXT(hidden("", plain), plain);
}

TEST(a_password_is_hidden_whole_whatever_signs_it_has)
{
    CHECK_TEXT(hidden("--password", "pa$$;w0 rd"), "[secret]");
    CHECK_TEXT(hidden("mysql", "--password=(a&b)"), "--password=[secret]");
    CHECK_TEXT(hidden("env", "AWS_SECRET_ACCESS_KEY=/ab+cd/ef"), "AWS_SECRET_ACCESS_KEY=[secret]");
    CHECK_TEXT(hidden("", "AWS_SECRET_ACCESS_KEY=+ab/cdef aws"),
               "AWS_SECRET_ACCESS_KEY=[secret] aws");
    CHECK_TEXT(hidden("", "a --password 'pa$$;w0 rd'; b"), "a --password '[secret]'; b");
    CHECK_TEXT(hidden("-c", "PASSWORD=\"a&b c\" run"), "PASSWORD=\"[secret]\" run");
    CHECK_TEXT(hidden("", "curl -u 'me:a&b/c;d' x"), "curl -u 'me:[secret]' x");
    CHECK_TEXT(hidden("psql", "pg://me:p@$s&(w@host/a@b"), "pg://me:[secret]@host/a@b");
}

TEST(a_command_cannot_pass_its_words_off_as_secrets)
{
    static const char *const texts[] = {"TOKEN= shutdown now",   "TOKEN=$(shutdown)",
                                        "echo token shutdown",   "--token /bin/shutdown",
                                        "http://host:8080/path", "token:\nshutdown"};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_TEXT(hidden("", texts[i]), texts[i]);
    CHECK_TEXT(hidden("", "TOKEN=hunter22;shutdown"), "TOKEN=[secret];shutdown");
    CHECK_TEXT(hidden("-lc", "TOKEN=hunter22$(shutdown)"), "TOKEN=[secret]$(shutdown)");
    CHECK_TEXT(hidden("", "TOKEN=\"$(shutdown)\""), "TOKEN=\"$(shutdown)\"");
    CHECK_TEXT(hidden("", "echo 'token:'; shutdown; echo ''"), "echo 'token:'; shutdown; echo ''");
    CHECK_TEXT(hidden("", "echo a://b:;shutdown;@"), "echo a://b:;shutdown;@");
}

TEST(a_sender_cannot_choose_the_account_the_time_or_a_kind_that_is_not_its_own)
{
    const char *batch[] = {"text=early",      "event=admin", "action=forged", "event=connection",
                           "event=exec step", "event=exec",  "account=root",  "time=1",
                           "seq=9",           "step=\"",     "pid=7",         "argv=a\",\"seq\":5"};
    struct audit audit = {.folder = unit_folder(), .account = "agent"};
    struct error err;

    CU_ASSERT(
        audit_write(&audit, SOURCE_SUPERVISOR, &(string_list){batch, COUNT_OF(batch), 0}, &err));
    CU_ASSERT_EQUAL(logged().count, 1);
    CHECK_CONTAINS(line_at(0),
                   "Z\",\"event\":\"exec\",\"account\":\"agent\",\"uid\":0,\"pid\":7,\"argv\"");
    CU_ASSERT_EQUAL(audit_line_seq(line_at(0), strlen(line_at(0))), 1);
}

TEST(a_program_that_repeats_is_one_record_with_a_count_and_without_the_callers_secrets)
{
    struct records records;

    start(&records);
    VEC_PUSH(unit_arena(), &records.audit.secrets, "sesame");
    for (pid_t pid = 2; pid < 1002; pid++)
        run(&records, pid == 500 ? "open sesame" : "", pid);
    records_finish(&records);
    CU_ASSERT_EQUAL(logged().count, 2);
    CHECK_CONTAINS(line_at(0), "[\"tool\",\"\"],\"directory\":\"/work\",\"pid\":2,");
    CHECK_CONTAINS(line_at(0), "\"count\":999");
    CHECK_CONTAINS(line_at(1), "\"open [secret]\"");
}

TEST(the_changes_of_a_large_tree_are_counted_by_folder_and_one_beside_it_is_still_named)
{
    struct records records;

    start(&records);
    for (int i = 0; i < 5000; i++)
        records_change(&records, &(struct recorded_change){
                                     "abc", "create", TEXT("/work/modules/left/%d/x", i), NULL});
    records_change(&records, &(struct recorded_change){"abc", "remove", "/work/notes", NULL});
    records_finish(&records);
    CU_ASSERT(logged().count < 2500);
    CU_ASSERT_EQUAL(count_with("\"create\""), 5000);
    CU_ASSERT(count_with("\"path\":\"/work/modules/left\",\"tree\":true") > 2500);
    CU_ASSERT_EQUAL(count_with("/work/notes"), 1);
}

/* As after a long flood of programs. */
static void spend_budget(void)
{
    struct audit audit = {.folder = unit_folder(), .account = "agent", .uid = geteuid()};
    struct audit_fds fds = audit_open(&audit);
    struct budget budget;

    budget_open(&budget, fds.budget, fds.log);
    budget.stored.buckets[BUDGET_FILE][KIND_PROGRAMS].spent = budget.sizes[BUDGET_FILE];
    budget_save(&budget);
    audit_close(&fds);
}

TEST(a_flood_is_cut_and_then_counted_and_leaves_other_kinds_whole)
{
    struct records records;
    struct error err;

    start(&records);
    spend_budget();
    for (int i = 0; i < 3000; i++)
        run(&records, TEXT("%d%s", i, unit_repeat(".", 2000)), 2);
    CU_ASSERT(
        records_step(&records, &(struct recorded_step){.step = "def", .text = "afterwards"}, &err));
    records_finish(&records);
    CU_ASSERT_EQUAL(count_with("afterwards"), 1);
    CU_ASSERT(count_with("\"of\":\"programs\"") > 2000);
    CU_ASSERT_EQUAL(count_with("\"of\":\"programs\"") + count_with("\"cut\":true"), 3000);
}

TEST(audit_required_refuses_a_step_whose_programs_could_not_be_recorded)
{
    const struct recorded_step step = {.step = "def", .text = "next"};
    struct records records;
    struct error err;

    start(&records);
    records.required = true;
    CU_ASSERT(records_step(&records, &step, &err));
    spend_budget();
    CU_ASSERT_FALSE(records_step(&records, &step, &err));
    CHECK_CONTAINS(err.text, "its budget for programs");
    records_finish(&records);
}

TEST(a_secret_is_found_in_a_url_that_encodes_it)
{
    struct records records;

    start(&records);
    VEC_PUSH(unit_arena(), &records.audit.secrets, "open/sesame");
    run(&records, "/a%20b", 2);
    run(&records, "/%00/open%2fsesam%65", 2);
    records_finish(&records);
    CHECK_CONTAINS(line_at(0), "/a%20b");
    CHECK_CONTAINS(line_at(1), "/?/[secret]");
}

TEST(the_chain_goes_on_after_a_crash_that_lost_its_head_and_tore_a_line)
{
    struct records records;
    struct error err;
    char hash[SHA256_DIGEST_STRING_LENGTH];

    start(&records);
    run(&records, "one", 2);
    CU_ASSERT(records_flush(&records, &err));
    const char *first = line_at(0);
    unit_write(AUDIT_NAME, TEXT("%s\n{\"time", first));
    CU_ASSERT_EQUAL(unlink(audit_head_path(unit_arena(), unit_folder())), 0);
    run(&records, "two", 3);
    records_finish(&records);
    CHECK_CONTAINS(line_at(2), TEXT("\"seq\":2,\"prev\":\"%s\"}",
                                    SHA256Data((const uint8_t *)first, strlen(first), hash)));
}
