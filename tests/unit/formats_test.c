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

TEST(a_scope_keeps_its_registry_whatever_its_name)
{
    const char *npm = "@1password:registry=https://a/\nsave-exact\nauth-type=legacy\n";
    const char *yarn = "npmScopes:\n  design-tokens:\n    npmRegistryServer: https://a\n"
                       "    npmAuthToken: \"${NODE_AUTH_TOKEN:-}\"\n"
                       "packageExtensions:\n  a@*:\n    dependencies:\n      jsonwebtoken: \"*\"\n";

    CHECK_TEXT(formats_clean_npmrc(unit_arena(), npm), npm);
    CHECK_TEXT(formats_clean_yaml(unit_arena(), yarn), yarn);
}

TEST(an_npmrc_loses_comments_after_values_and_logins_in_addresses)
{
    CHECK_TEXT(formats_clean_npmrc(unit_arena(), "registry=https://me:x#y@a/ ; was x\n"
                                                 "https-proxy=me:x@b:80\nmessage=\"a # b\"\n"),
               "registry=https://a/ \nhttps-proxy=b:80\nmessage=\"a # b\"\n");
}

TEST(gradle_loses_secrets_under_the_names_that_people_give_them)
{
    CHECK_TEXT(formats_clean_properties(unit_arena(),
                                        "systemProp.sonar.login=x\nMAPS_API_KEY_DEBUG=x\n"
                                        "nexusCreds=x\nbasicAuth=x\nurl=https\\://me\\:x@a/\n"
                                        "args=-Dsigning.key=x \\\n -Da.password=\\\n  x -Xmx2g\n"),
               "url=https\\://a/\nargs= \\\n  -Xmx2g\n");
}

TEST(a_secret_within_a_text_of_mavens_takes_no_tag_along)
{
    CHECK_TEXT(formats_clean_xml(unit_arena(), "<a><u>jdbc:b://c?password=x</u>"
                                               "<v><![CDATA[-Dkey=x -Db=c]]></v></a>"),
               "<a><u>jdbc:b://c?password=</u><v><![CDATA[ -Db=c]]></v></a>");
}

TEST(cargos_settings_lose_secret_strings_and_comments_and_keep_their_shape)
{
    const char *plain = "[registry]\r\nglobal-credential-providers = [\r\n\"cargo:token\",\r\n]\r\n"
                        "[patch.crates-io]\njsonwebtoken = { path = 'a' }\n[net]\nretry = 2";
    const char *broken[] = {"token = \"x", "token = x", "token =\nx", "x", "a = [\n"};

    CHECK_TEXT(formats_clean_toml(unit_arena(), plain), plain);
    CHECK_TEXT(formats_clean_toml(unit_arena(),
                                  "# x\ntoken = \"\"\"\nx\"\"\"\" # x\na = { secret-key = 'x' }\n"
                                  "proxy = \"me:x@b\"\n[env]\nAPI_KEY = { value = \"x\" }\n"
                                  "[env.A_TOKEN]\nvalue = \"\\\"x\"\n"),
               "\ntoken = \"\"\"\"\"\" \na = { secret-key = '' }\nproxy = \"b\"\n[env]\n"
               "API_KEY = { value = \"\" }\n[env.A_TOKEN]\nvalue = \"\"\n");
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        CU_ASSERT_PTR_NULL(formats_clean_toml(unit_arena(), broken[i]));
}
