#!/usr/bin/env bats
# What a fleet's monitoring reads: doctor --json, metrics, syslog's priorities and admin records.

load helpers
load managed/helpers

setup_file() {
    make_account agent
    enroll agent
    daemon_start
    for archive in "$GUEST_CACHE"/prometheus/prom*.deb; do
        dpkg-deb --fsys-tarfile "$archive" | tar -x -C "$BATS_FILE_TMPDIR" ./usr/bin/promtool 2>/dev/null || true
    done
}

setup() {
    common_setup
    as_root find /var/log/sbxsh /var/lib/sbxsh/metrics -type f -delete 2>/dev/null || true
}

metric() {
    as_root sbxctl metrics | awk -v name="sbxsh_$1" '$1 == name { print $2 }'
}

connections() {
    metric "audit_records_total{account=\"agent\",event=\"connection\",verdict=\"$1\"}"
}

@test "doctor --json has the findings and the status of plain doctor" {
    at_teardown as_root usermod --shell /usr/bin/sbxsh agent
    as_root usermod --shell /bin/bash agent
    run as_root sbxctl doctor --json
    assert_status 1
    assert_equal "$(jq -c 'select(.level == "problem") | [.topic, .remedy]' <<<"$output")" \
        '["account agent","sbxctl enroll agent"]'
    assert_equal "$(jq -r '.topic + ": " + .text' <<<"$output" | grep -v process)" \
        "$(as_root sbxctl doctor | sed -En 's/^(ok|skipped|warning|PROBLEM) +//p' | grep -v process)"
}

@test "metrics pass promtool, and tell a refused edit and a dead daemon" {
    managed_policy <<<'sandbox = { network = { allowedDomains = [ "ok.test" ]; deniedDomains = [ "no.test" ];
        unlisted = "log"; }; };'
    run A -c 'curl -s http://ok.test/ http://no.test/ http://inj.test/ http://sub.ok.test/'
    wait_for audit_has sub.ok.test
    as_root tee -a /var/log/sbxsh/audit.jsonl <<<'{"event":"login","account":"a\"b\\c\nd"}'$'\nno record'
    as_root sbxctl metrics | "$BATS_FILE_TMPDIR/usr/bin/promtool" check metrics
    assert_equal "$(connections allowed) $(connections refused) $(connections unlisted)" "1 1 2"
    assert_equal "$(metric 'accounts{kind="login",state="enrolled"}') $(metric policy_current)" "1 1"
    not sbxctl metrics

    managed_policy <<<'sandbox = {'
    assert_equal "$(metric daemon_up) $(metric policy_loaded) $(metric policy_current)" "1 1 0"
    at_teardown as_root mv /run/sbxsh/{aside,policyd.sock}
    as_root mv /run/sbxsh/{policyd.sock,aside}
    assert_equal "$(metric daemon_up)" 0
}

@test "a counter counts each record once, and never falls when the log rotates" {
    log=/var/log/sbxsh/audit.jsonl
    add() {
        printf '{"time":"%s","event":"connection","account":"agent","verdict":"refused"}%s' "$1" "${2-$'\n'}" |
            as_root tee -a $log >/dev/null
    }
    add 1
    assert_equal "$(connections refused) $(connections refused)" "1 1"
    add 2
    as_root mv $log $log.1
    add 3
    add 4 ''
    assert_equal "$(connections refused)" 3
    as_root tee -a $log <<<''
    as_root rm $log.1
    assert_equal "$(connections refused)" 4
    as_root rm $log
    add 5
    assert_equal "$(connections refused)" 5
}

@test "syslog's priority tells a refusal, a fault and an admin's act from the rest" {
    managed_policy <<<'sandbox = { network = { allowedDomains = [ "ok.test" ]; }; commands = { deny = [ "rm *" ]; }; };'
    as_root unshare --mount python3 "$CHECKOUT/tests/system/daemon/priorities.py" >"$OUTSIDE/lines"
    assert_equal "$(sort -u "$OUTSIDE/lines" | grep -vE '^info (exec|change|http|closed)')" "err reload False
info command
info connection allowed
notice admin
notice reload True
warning connection refused
warning refused"
}

@test "enroll, unenroll, kill and reload are on record with the person behind sudo" {
    guest_install sudo
    make_account ann
    make_account second
    as_root install -m 440 /dev/stdin /etc/sudoers.d/ann <<<"ann ALL=(ALL) NOPASSWD: ALL"
    A -c 'sleep 100 >/dev/null 2>&1 &' 3>&-
    for command in "enroll second" "enroll second" reload "kill --user agent" "unenroll second"; do
        # shellcheck disable=SC2086 # Its words.
        as_account ann sudo sbxctl $command
    done
    assert_equal "$(events admin '[.action, .account, .by]' | xargs)" \
        "[enroll,second,ann] [reload,null,ann] [kill,agent,ann] [unenroll,second,ann]"
}
