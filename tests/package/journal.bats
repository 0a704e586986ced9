#!/usr/bin/env bats
# The audit log's copy in a real journald.

# shellcheck disable=SC2016 # The accounts' shells expand these.

load ../system/helpers
load ../system/managed/helpers
load booted

setup_file() {
    # A hundredth of the default, so that two accounts stand for a fleet.
    as_root install -D -m 644 /dev/stdin /etc/systemd/journald.conf.d/strict.conf \
        <<<$'[Journal]\nRateLimitBurst=100'
    for account in agent second quiet; do
        make_account "$account"
    done
    boot_systemd
    for account in agent second quiet; do
        booted sbxctl enroll "$account"
    done
}

teardown_file() {
    halt_systemd
}

journal() {
    booted journalctl --output cat "$@"
}

journal_has() {
    [[ $(journal --identifier sbxpolicyd | jq -R "fromjson? | select($1)") ]]
}

# shellcheck disable=SC2029 # The account's name is meant to expand here.
@test "accounts that flood push no record of another's, and no earlier step, out of the journal" {
    ssh quiet ': quiet before'
    for account in agent second; do
        ssh "$account" ": $account before"
        ssh "$account" 'curl -s "http://no.test/[1-1500]" >/dev/null; long=$(printf %0120000d 0)
            for i in {1..60}; do /bin/true "$i$long"; done'
        ssh quiet ": quiet after $account"
    done
    ssh agent ': agent after'
    for text in {quiet,agent,second}" before" "quiet after "{agent,second} "agent after"; do
        wait_for journal_has ".text == \": $text\""
    done
    journal_has '.event == "dropped" and .account == "second" and .head'
    (($(journal --identifier sbxpolicyd | wc -l) > 2000))
    # What the journal lacks is only ever the flood's.
    assert_equal "$(journal --identifier sbxpolicyd | jq -R 'fromjson? | select(.account == "quiet").seq')" \
        "$(as_root sbxctl log --json --user quiet | jq '.seq')"
    booted sbxctl log --verify "$(journal --identifier sbxpolicyd --lines 1 | jq -r '"\(.head // .seq):\(.hash)"')"
}
