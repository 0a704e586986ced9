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

@test "requests for approval and their answers are logged, with their step" {
    printf '#!/bin/sh\ngrep -q refused && echo deny || echo allow\n' | install -D /dev/stdin ~/bin/approver
    sandbox "{\"commands\": {\"ask\": [\"mkdir *\"]}, \"network\": {\"unlisted\": \"ask\"}, \"approver\": \"$HOME/bin/approver\"}"
    echo 'mkdir refused; curl -s http://ok.test/' >script
    S 'mkdir asked; . ./script'
    assert_equal "$(events request '.text // .asks')" $'mkdir asked; . ./script\nmkdir refused\nto connect to ok.test:80'
    assert_equal "$(events answer .verdict | xargs)" "approved denied approved"
    assert_equal "$(events request 'select(.text == "mkdir refused").step')" "$(events command .step)"
    sbxctl log --verify
}

@test "a process that holds the log's lock holds up no command, and costs no record" {
    S ': before'
    background flock -o ~/.local/state/sbxsh/log/audit-head sh -c "touch held; until [ -e free ]; do sleep 0.05; done"
    wait_for test -e held
    S 'touch one'
    S 'touch free'
    wait_for eval '[[ $(events command .text) == *free ]]'
    assert_equal "$(events command .text | paste -sd ,)" ": before,touch one,touch free"
    assert_equal "$(events exec '.argv[1]' | xargs)" "one free"
}

@test "a log that is deleted under a running session starts again" {
    S ': before'
    rm -r ~/.local/state/sbxsh/log
    S ': after'
    assert_equal "$(events command .text)" ": after"
}

@test "the story counts each byte of a long connection once, also if it never closes" {
    S true
    for bytes in 'traffic 1 2000000' 'traffic 1 3000000' 'closed 1 4000000' 'traffic 2 1000000'; do
        # shellcheck disable=SC2086 # Its words.
        printf '{"event":"%s","step":"abc","host":"ok.test","port":443,"connection":"%s","sent":%s}\n' $bytes
    done >>~/.local/state/sbxsh/log/audit.jsonl
    assert_has "$(sbxctl log)" "ok.test:443, sent 5.0 MB"
}

@test "audit.required refuses the programs of a line at a prompt too" {
    sandbox '{"audit": {"required": true}}'
    terminal_start PS1='ready> ' sbxsh --settings "$SETTINGS" --norc
    terminal_wait "ready>"
    chmod 400 ~/.local/state/sbxsh/log/audit.jsonl
    terminal_type 'touch one; touch two; echo "status $?"'
    terminal_wait "status 126"
    terminal_wait "audit.required is set"
    chmod 600 ~/.local/state/sbxsh/log/audit.jsonl
    terminal_type 'touch three; echo "status $?"'
    terminal_wait "status 0"
    assert_equal "$(ls)" $'README.md\nthree'
}

@test "an upload is in the log while its connection is still open" {
    allow_hosts ok.test
    background S 'exec 3<>/dev/tcp/ok.test/7; cat <&3 >/dev/null & head -c 3000000 /dev/zero >&3; sleep 100'
    wait_for eval '[[ $(sbxctl log) == *"ok.test:7, sent 3.0 MB"* ]]'
    assert_equal "$(events closed .)" ""
    assert_equal "$(events traffic .step | uniq)" "$(events exec .step | uniq)"
}

@test "the story names a script, and a removal or a DELETE among many other details" {
    allow_hosts ok.test
    echo 'touch {1..20}; rm README.md; curl -s -d x "http://ok.test/[1-20]"; curl -s -X DELETE http://ok.test/gone' >tidy
    S 'sh tidy'
    wait_for eval '[[ $(events http .method) == *DELETE* ]]'
    run sbxctl log --since=1h
    assert_output_has "dash tidy"
    assert_output_has "remove $PWD/README.md"
    assert_output_has "DELETE ok.test/gone"
}
