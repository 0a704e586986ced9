#!/usr/bin/env bats
# Trying managed policy before it binds: --policy, --user, --strict and --diff, and what is named.

# shellcheck disable=SC2088 # sbxctl expands these, to the account's home.

load helpers
load managed/helpers

setup_file() {
    as_root groupadd team-web
    make_account agent --groups team-web
    make_account other
    as_root chmod 700 /home/agent
    enroll agent
    enroll other
    daemon_start
}

setup() {
    common_setup
    default_policy
    mkdir -p draft/policy.d
    cp /usr/share/sbxsh/policy.conf draft
}

for_web() {
    echo "accounts = ( { groups = [ \"team-web\" ]; sandbox = { $1 }; } );" >draft/policy.d/web.conf
}

# usage: verdicts USER ACTION TARGET... Prints each exit status.
verdicts() {
    local target
    for target in "${@:3}"; do
        sbxctl why --policy draft --user "$1" "${GROUP[@]}" "$2" "$target" >&2
        printf %s $?
    done || true
}

@test "any user can ask what a draft would let an account do, though its home is closed" {
    for_web 'network = { allowedDomains = [ "ok.test" ]; };
        filesystem = { allowWrite = [ "/srv/web" ]; denyRead = [ "~/work/app/.env" ];
                       denyWrite = [ "~/work/app/LICENSE" ]; };'
    assert_equal "$(verdicts agent connect ok.test no.test)" 01
    assert_equal "$(verdicts other connect ok.test)" 1
    assert_equal "$(verdicts agent write '~/work/a' /home/agent/work/a /srv/web/a /etc/a '~/work/app/LICENSE')" 00011
    assert_equal "$(verdicts other write /srv/web/a /home/agent/work/a)" 11
    assert_equal "$(verdicts agent read /etc/passwd '~/work/app/a' '~/work/app/.env' '~/.aws/credentials')" 0011
    assert_has "$(sbxctl policy --policy=draft --user=agent)" "\"ok.test\"  ($PWD/draft/policy.d/web.conf:1)"
    not sbxctl why --user agent connect ok.test
}

@test "an account and a group that the machine lacks can be assumed, but not by a slip" {
    echo 'accounts = ( { groups = [ "team-ci" ]; sandbox = { workspaces = [ "/srv/ci" ];
        network = { allowedDomains = [ "ok.test" ]; }; }; } );' >draft/policy.d/ci.conf
    run sbxctl why --policy draft --user newbie connect ok.test
    assert_status 125
    assert_output_has 'no account named "newbie"'
    not sbxctl check --strict --policy draft

    GROUP=(--group team-ci)
    sbxctl check --strict --policy draft "${GROUP[@]}"
    assert_equal "$(verdicts newbie connect ok.test no.test)" 01
    assert_equal "$(verdicts newbie write '~/work/a' /srv/other)" 01
    assert_equal "$(verdicts newbie read '~/.ssh/id_ed25519' /etc/passwd)" 10
    sbxctl policy --policy draft --user newbie "${GROUP[@]}"
}

@test "root asks with the account's rights, and gets the answer that the kernel gives" {
    as_root install -d -m 755 /home/agent/work/roots
    at_teardown as_root rmdir /home/agent/work/roots
    as_root sbxctl why --user agent write '~/work/a'
    run as_root sbxctl why --user agent write '~/work/roots/a'
    assert_status 1
    assert_output_has "Permission denied"
    not A -c 'touch roots/a'
}

@test "a draft's includes are its own, and a folder with no policy passes no check" {
    echo '@include "/etc/sbxsh/hosts.inc"' >draft/policy.d/a.conf
    printf '\xef\xbb\xbfsandbox = { network = { allowedDomains = [ "ok.test" ]; }; };\r\n' >draft/hosts.inc
    sbxctl check --strict --policy draft
    sbxctl why --policy draft connect ok.test
    assert_has "$(sbxctl check --policy . 2>&1)" "neither policy.conf nor policy.d"
    not sbxctl check --policy .
    not sbxctl check --policy absent
    run sbxctl check --policy
    assert_status 2
}

@test "a misspelt key in a managed file is a failed edit" {
    managed_policy policy.d/a.conf <<<'sandbox = { network = { deniedDomains = [ "no.test" ]; }; };'
    as_root sbxctl reload
    for text in 'sandbox = { network = { deniedDomain = [ "no.test" ]; }; };' \
        'accounts = ( { group = [ "team-web" ]; users = [ "agent" ]; } );' \
        'sandbox = { network = { requests = ( { host = "ok.test"; deny = [ "* /a" ]; forbid = []; } ); }; };'; do
        tee draft/policy.d/a.conf <<<"$text" | managed_policy policy.d/a.conf
        run as_root sbxctl reload
        assert_status 1
        assert_output_has "a.conf:1: "
        assert_output_has "unknown key"
        not sbxctl check --policy draft
    done
    assert_has "$(A -c 'sbxctl why connect no.test')" network.deniedDomains
}

@test "check, reload and doctor name what is written and has no effect" {
    store KEPT <<<0123456789abcdef0123
    managed_policy policy.d/a.conf <<<'sandbox = {
        network = { allowedDomains = [ "inj.test" ]; tlsTerminate = {}; };
        credentials = { envVars = ( { name = "KEPT"; mode = "mask"; injectHosts = [ "inj.test" ]; } ); }; };
        accounts = ( { groups = [ "team-web" ]; users = [ "other" ]; } );'
    assert_equal "$(as_root sbxctl reload 2>&1)" "The managed policy is in force."
    as_root sbxctl check --strict

    managed_policy policy.d/deny.json <<<'{}'
    managed_policy policy.d/b.conf <<<'sandbox = {
        approverGroups = [ "bosses" ];
        network = { allowedDomains = [ "a.no.test" ]; deniedDomains = [ "*.no.test" ];
                    unlisted = "log"; strictAllowlist = true; };
        credentials = { envVars = ( { name = "LOST"; mode = "mask"; injectHosts = [ "inj.test" ]; },
                                    { name = "NOWHERE"; mode = "mask"; } ); }; };
        accounts = ( { groups = [ "team-wbe" ]; }, { users = [ "*-bot", "agnet" ]; }, { users = []; } );'
    for command in check reload doctor; do
        run as_root sbxctl "$command"
        assert_success
        for part in 'deny.json is not read' '"team-wbe" matches nobody' 'did you mean team-web?' \
            '"*-bot" matches nobody: a name is no pattern' '"agnet" matches nobody' 'names no user' \
            '"bosses" matches nobody' '"LOST" has no stored secret' '"NOWHERE" has no injectHosts' \
            '"a.no.test" has no effect' '"log" has no effect'; do
            assert_output_has "$part"
        done
        refute_output_has KEPT
    done
    not as_root sbxctl check --strict
    assert_has "$(sbxctl check)" team-wbe
    run as_root sbxctl check /etc/sbxsh/policy.d/b.conf
    for part in team-wbe '*-bot' '"LOST" has no stored secret' '"NOWHERE" has no injectHosts'; do
        assert_output_has "$part"
    done

    at_teardown as_root sbxctl secret remove --user agent LOST
    as_root sbxctl secret set --user agent LOST <<<0123456789abcdef0123
    assert_equal "$(as_root sbxctl check | grep -o 'no stored secret.*')" "no stored secret; run sbxctl secret set --user other"
}

@test "a rule for all that works for one team is no fault" {
    echo 'sandbox = { network = { tlsTerminate = {}; }; credentials = { envVars = (
        { name = "KEY"; mode = "mask"; injectHosts = [ "inj.test" ]; } ); }; };' >draft/policy.d/all.conf
    not sbxctl check --strict --policy draft
    for_web 'network = { allowedDomains = [ "inj.test" ]; };'
    sbxctl check --strict --policy draft
    not sbxctl check --strict --policy draft --user other
}

@test "the diff says what would change and for whom, and a rule that only moves is no change" {
    managed_policy policy.d/old.conf <<<'sandbox = { network = { allowedDomains = [ "ok.test", "no.test" ]; }; };'
    cp /etc/sbxsh/policy.d/old.conf draft/policy.d/new.conf
    assert_equal "$(sbxctl policy --diff --policy draft)" "Nothing would change."

    sed -i 's/, "no.test"//' draft/policy.d/new.conf
    for_web 'limits = { memory = "1G"; };'
    assert_equal "$(sbxctl policy --diff --policy draft)" 'For agent, group team-web:
  - network.allowedDomains += "no.test"
  - limits.memory = 0
  + limits.memory = "1G"
For other, all others:
  - network.allowedDomains += "no.test"'
    assert_equal "$(sbxctl policy --diff --policy draft --user other --json | jq -c '[.type, .for, .key, .value]')" \
        '["removed",["other"],"network.allowedDomains","no.test"]'
}
