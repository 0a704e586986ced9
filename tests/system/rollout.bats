#!/usr/bin/env bats
# docs/guide/rollout.md, carried out as it is written.

load helpers
load managed/helpers
load guide/helpers

@test "the guide takes two teams from log-only to enforcing, with the output that it shows" {
    as_root groupadd team-web
    as_root groupadd team-data
    make_account web1 --uid 2001 --groups team-web
    make_account data1 --uid 2002 --groups team-data
    at_teardown as_root sbxctl unenroll --group team-web
    at_teardown as_root sbxctl unenroll --group team-data
    sshd_start
    daemon_start
    mkdir -p policy/policy.d
    cp /usr/share/sbxsh/policy.conf policy

    follow rollout.md "$PWD"
    assert_heard_nothing no.test
}
