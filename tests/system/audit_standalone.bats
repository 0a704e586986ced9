#!/usr/bin/env bats
# A standalone user's own audit log.

load helpers

events() {
    sbxctl log --json --event "$1" | jq -rc "$2"
}

@test "commands, refusals, requests and bytes are logged in the home, without the caller's secrets" {
    sandbox '{"network": {"allowedDomains": ["ok.test"]}, "commands": {"deny": ["git push *"]}}'
    GH_TOKEN=callers-value S 'curl -s http://ok.test/callers-value http://no.test/; echo >/etc/x; exit 3' || true
    run S 'git push origin'
    assert_equal "$(events command '[.account, .exit]' | xargs)" "[$USER,3] [$USER,126]"
    assert_has "$(events refused .rule)" "git push *"
    assert_equal "$(events file .path)" /etc/x
    assert_equal "$(events connection .verdict | xargs)" "allowed refused"
    assert_equal "$(events http 'select(.host == "ok.test").path')" "/[secret]"
    wait_for eval '[[ $(events closed .sent) -gt 0 ]]'
    not grep -rq callers-value ~/.local/state/sbxsh/log
    sbxctl log --verify
}

@test "the bytes of a session's last connection are logged after its end" {
    allow_hosts ok.test
    sbxsh --settings "$SETTINGS" --isolated -c 'head -c 50000 /dev/zero >/dev/tcp/ok.test/443' || true
    wait_for eval '[[ $(events closed .host) == ok.test ]]'
}

@test "no command reads, changes or moves the log, even where the home is writable" {
    sandbox '{"filesystem": {"allowWrite": ["~"]}}'
    S 'touch ~/.local/state/other'
    run S 'cd ~/.local/state; cat sbxsh/log/audit.jsonl; echo x >>sbxsh/log/audit.jsonl; rm -rf sbxsh; mv sbxsh moved; mv ~/.local ~/moved'
    refute_output_has '"seq"'
    assert_equal "$(events command .exit | wc -l)" 2
    sbxctl log --verify
}

@test "audit.required refuses a command while the log cannot be written" {
    sandbox '{"audit": {"required": true}}'
    S true
    chmod 400 ~/.local/state/sbxsh/log/audit.jsonl
    run S 'touch ran'
    assert_status 126
    refute_exists ran
    chmod 600 ~/.local/state/sbxsh/log/audit.jsonl
    S true
    assert_has "$(events dropped .cause)" "Permission denied"
}
