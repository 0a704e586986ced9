#include "tests/unit/unit.h"

#include "lib/base/io.h"
#include "lib/daemon/policy_bundle.h"
#include "lib/wire/blob.h"

TEST(a_policy_bundle_carries_the_account_and_its_documents)
{
    struct policy_account sent = {.name = "agent", .home = "/home/agent", .login = true};
    struct policy_account got;
    policy_documents documents = {0};
    policy_documents copies;
    string_list stored = {0};
    string_list names = {0};

    VEC_PUSH(unit_arena(), &stored, "KEY=1.2.3");
    VEC_PUSH(unit_arena(), &sent.groups, "ci");
    VEC_PUSH(unit_arena(), &documents, (struct policy_document){"/a.conf", DOCUMENT_SBXSH, ""});
    VEC_PUSH(unit_arena(), &documents, (struct policy_document){"/b.json", DOCUMENT_COPILOT, "{}"});
    AUTO_CLOSE int blob = policy_bundle_write(unit_arena(), &sent, &documents, &stored);
    CU_ASSERT_FATAL(policy_bundle_read(&got, &copies, &names, unit_arena(), blob));
    CU_ASSERT_FATAL(got.enrolled && got.login && got.groups.count == 1 && names.count == 1);
    CHECK_TEXT(got.home, "/home/agent");
    CHECK_TEXT(got.groups.items[0], "ci");
    CHECK_TEXT(names.items[0], "KEY=1.2.3");
    CU_ASSERT(policy_documents_equal(&documents, &copies));
}

TEST(a_policy_bundle_that_is_cut_short_is_refused)
{
    static const char whole[] = "agent\0/home/agent\0login\0ci\0\0\0/a.conf\0"
                                "0\0text";
    static const size_t cuts[] = {0, 6, 24, 27, 28, 37, 39};
    struct policy_account account;
    policy_documents documents;
    string_list stored;

    AUTO_CLOSE int control = blob_make(whole, sizeof(whole));
    CU_ASSERT(policy_bundle_read(&account, &documents, &stored, unit_arena(), control));
    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        AUTO_CLOSE int blob = blob_make(whole, cuts[i]);
        CU_ASSERT(!policy_bundle_read(&account, &documents, &stored, unit_arena(), blob));
    }
}
