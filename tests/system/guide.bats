#!/usr/bin/env bats
# Follows the pages of docs/guide, and compares what happens with what they show.

load helpers
load managed/helpers
load guide/helpers

setup_file() { managed_host; }
setup() { audit_setup; }

@test "the guide to an agent's account shows what happens" {
    follow account.md
}

@test "the guide to a workstation shows what happens" {
    follow workstation.md
}

@test "the guide to allowing what was blocked shows what happens" {
    follow allow.md
}

@test "the guide to secrets shows what happens" {
    at_teardown as_root sbxctl secret remove --user agent API_TOKEN
    follow secrets.md
    assert_heard ok.test sesame-9f8a7b6c5d4e3f2a1b
}
