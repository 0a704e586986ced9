#include "lib/plan/formats.h"
#include "tests/unit/unit.h"

TEST(an_npmrc_keeps_registries_and_references_and_loses_logins)
{
    CHECK_TEXT(formats_clean_npmrc(unit_arena(), "@token:registry=https://a/\r\n"
                                                 "//a/:_password = x\r\n"
                                                 "//a/:_authToken=${A:-x}\r\n"
                                                 "//b/:_authToken=\"${B}\"\r\n"
                                                 "key=x\nalways-auth=true"),
               "@token:registry=https://a/\n//b/:_authToken=\"${B}\"\nalways-auth=true\n");
    CU_ASSERT_PTR_NULL(formats_clean_npmrc(unit_arena(), "_authToken=\nx\n"));
}

TEST(a_secret_property_goes_with_the_lines_that_continue_it)
{
    CHECK_TEXT(
        formats_clean_properties(unit_arena(), "# old \\\nsigning.key : a\\\r\n b\\\\\nc d\n"),
        "c d\n");
}

TEST(yarns_settings_lose_nested_logins_and_are_refused_in_flow_style)
{
    CHECK_TEXT(formats_clean_yaml(unit_arena(), "npmScopes:\n  a:\n    npmAuthIdent:\n      x\n"
                                                "    npmRegistryServer: https://a # x\n"),
               "npmScopes:\n  a:\n    npmRegistryServer: https://a\n");
    CU_ASSERT_PTR_NULL(formats_clean_yaml(unit_arena(), "npmScopes: {a: {npmAuthToken: x}}\n"));
}

TEST(mavens_settings_keep_their_shape_or_are_refused)
{
    const char *broken[] = {"<a><b></a>", "<a><b>", "<!DOCTYPE a [<!ENTITY p 'x'>]><a/>", "x",
                            "<a><!-- x"};

    CHECK_TEXT(formats_clean_xml(unit_arena(),
                                 "<?xml version='1.0'?><a><password>x<!-- y -->z</password>"
                                 "<token>${env.T}</token><b/></a>"),
               "<?xml version='1.0'?><a><password></password><token>${env.T}</token><b/></a>");
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        CU_ASSERT_PTR_NULL(formats_clean_xml(unit_arena(), broken[i]));
}
