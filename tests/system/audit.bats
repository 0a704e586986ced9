#!/usr/bin/env bats
# The audit log, and sbxctl log.

load helpers
load managed/helpers

LOG=/var/log/sbxsh/audit.jsonl

setup_file() { managed_host; }
setup() { audit_setup; }

@test "a login and its command are logged with account, folder, text, exit and duration" {
    run H 'sleep 0.1; exit 3'
    assert_equal "$(events login '[.account, .service, .from]')" '["agent","sshd","127.0.0.1"]'
    assert_equal "$(events command '[.account, .directory, .text, .exit, .duration >= 0.1]')" \
        '["agent","/home/agent","sleep 0.1; exit 3",3,true]'
    ssh plain true
    refute_has "$(audit_log)" plain
    assert_equal "$(as_root stat -c '%U %a' "$LOG")" "root 640"
    run A -c "cat $LOG"
    assert_output_has "$LOG: Permission denied"
}

@test "a command that is killed, refused or cut off from its shell is logged too" {
    run A -lc 'kill -TERM $$' name
    assert_equal "$(events command '[.text, .exit, .signal]')" \
        "[\"bash -lc 'kill -TERM \$\$' name\",143,15]"
    run A --unsandboxed -c refused
    assert_equal "$(events command 'select(.text == "refused").exit')" 126
    background A -c 'touch started; sleep 100'
    wait_for as_root test -e /home/agent/work/started
    as_root kill -KILL "$(pgrep -o -u agent -x sbxsh)"
    wait_for eval '[[ $(events command "select(.exit == null).text") == *"sleep 100" ]]'
}

@test "each connection's verdict is logged with its rule, and tied to its command" {
    managed_policy policy.d/hosts.conf <<<'sandbox = { network = { allowedDomains = [ "ok.test" ]; }; };'
    run A -c 'curl -s https://ok.test/ http://no.test/'
    assert_equal "$(events connection '[.host, .port, .verdict]' | xargs)" \
        "[ok.test,443,allowed] [no.test,80,refused]"
    assert_has "$(events connection .rule)" /etc/sbxsh/policy.d/hosts.conf:1
    assert_equal "$(events connection .session | uniq)" "$(events command .session)"
}

@test "a secret's use is logged by name, and no known value appears anywhere" {
    store API_TOKEN <<<stored-value-1
    store UNUSED <<<stored-value-2
    managed_policy policy.d/mask.conf <<'END'
sandbox = {
  network = { allowedDomains = [ "inj.test" ]; tlsTerminate = {}; };
  credentials = { envVars = ( { name = "API_TOKEN"; mode = "mask"; injectHosts = [ "inj.test" ]; } ); };
};
END
    GH_TOKEN=callers-value A -c 'curl -fsS -H "Authorization: $API_TOKEN" https://inj.test/
        curl -s http://stored-value-1.test/; : STORED-VALUE-2 callers-value'
    assert_equal "$(events secret '[.name, .host]')" '["API_TOKEN","inj.test"]'
    assert_has "$(events command .text)" ": [secret] [secret]"
    not grep -Eiq 'stored-value|callers-value' <<<"$(audit_log) $(<"$DAEMON_LOG")"
}

@test "a command's text stays text, in JSON and on a terminal" {
    text=$': "\e[2J\r\n{\\"event\\":\\"login\\"}" \xff \xc2\x9b é exit=0'
    A -c "$text" 2>/dev/null || true
    assert_equal "$(audit_log | jq -r .event | grep -v 'reload\|exec')" command
    audit_log | python3 -c 'import json, sys; [json.loads(line.decode()) for line in sys.stdin.buffer]'
    assert_equal "$(events command .text)" "${text/$'\xff \xc2\x9b'/\\xff \\xc2\\x9b}"
    run as_root sbxctl log
    assert_output_has ' agent  step '
    assert_output_has ': "\x1b[2J\x0d\x0a'
    not grep -q '[[:cntrl:]]' <<<"$output"
}

@test "syslog gets each line as JSON, with a long text in parts" {
    as_root unshare --mount bash -c '
        mount -t tmpfs none /mnt && cp -a /dev/null /mnt && mount --move /mnt /dev
        python3 -c "
import socket, subprocess, sys
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind(\"/dev/log\")
log.settimeout(20)
subprocess.run([\"mount\", \"-t\", \"tmpfs\", \"-o\", \"mode=755\", \"none\", \"/run/sbxsh\"], check=True)
daemon = subprocess.Popen([\"sbxpolicyd\", \"--foreground\"], stderr=subprocess.DEVNULL)
try:
    print(next(line for line in iter(lambda: log.recv(9000), None) if b\"dropped\" not in line).decode())
    subprocess.run([\"su\", \"agent\", \"-c\", \": \" + \"x\" * 2000], capture_output=True)
    for _ in range(3):
        print(next(line for line in iter(lambda: log.recv(9000), None) if b\"sbxpolicyd[\" in line and b\"argv\" not in line).decode())
finally:
    daemon.terminate()
"' >"$OUTSIDE/lines"
    assert_equal "$(cut -d '{' -f 2- "$OUTSIDE/lines" | sed 's/^/{/' | jq -c '[.event, .part, (.text | length)]' | xargs)" \
        "[reload,null,0] [login,null,0] [command,1,1024] [command,2,978]"
    assert_equal "$(events command '.text | length')" 2002
}

@test "the log rotates, and sbxctl log reads and follows it across that" {
    fill() {
        as_root sh -c "yes '{\"event\":\"filler\",\"pad\":\"$(printf '%01000d' 0)\"}' | head -n 17000 >>$LOG"
    }
    A -c ': 1'
    background as_root sbxctl log --json --follow >"$OUTSIDE/followed"
    at_teardown as_root kill "$PID"
    for age in {1..9}; do
        as_root touch "$LOG.$age"
    done
    for number in 2 3; do
        fill
        A -c ": $number"
    done
    assert_equal "$(as_root ls /var/log/sbxsh | wc -l)" 10
    assert_equal "$(audit_log | jq -r '.text // empty')" ": 3"
    assert_equal "$(as_root sbxctl log | grep -o '] : .' | xargs)" "] : 1 ] : 2 ] : 3"
    wait_for grep -q '": 3"' "$OUTSIDE/followed"
    assert_equal "$(grep -c '"command"' "$OUTSIDE/followed")" 3
}

@test "only root reads the log" {
    A -c true
    as_root sbxctl log
    run sbxctl log
    assert_status 1
    assert_output_has "run this as root"
}
