#!/usr/bin/env bats
# The audit log as evidence: what it tells, and what it survives.

load helpers
load managed/helpers

LOG=/var/log/sbxsh/audit.jsonl

setup_file() {
    managed_host
    make_account second
    enroll second
}

setup() {
    audit_setup
    daemon_listens || daemon_start
    as_root find /run/sbxsh -name 'audit-budget-*' -delete
    managed_policy policy.d/hosts.conf <<<'sandbox = { network = { allowedDomains = [ "ok.test" ]; }; };'
}

B() {
    as_account second env --chdir work sbxsh "$@"
}

has_event() {
    [[ $(events "$1" "select($2)") ]]
}

# Restarts the daemon with a syslog, which writes to $OUTSIDE/syslog. /dev is the real machine's, so
# the daemon gets one of its own.
collect_syslog() {
    background python3 -c '
import os, socket, sys
with open(sys.argv[2], "w") as file:
    print(os.getpid(), file=file)
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind(sys.argv[1])
while True:
    line = log.recv(9000)
    if b"{" in line:
        os.write(1, line[line.index(b"{"):] + b"\n")' "$OUTSIDE"/{socket,collector} >"$OUTSIDE/syslog"
    wait_for test -S "$OUTSIDE/socket"
    collector=$(<"$OUTSIDE/collector")
    daemon_stop
    as_root unshare --mount sh -c 'mount -t tmpfs none /mnt && cp -a /dev/null /mnt && ln -s "$1" /mnt/log &&
        mount --move /mnt /dev && exec sbxpolicyd' sh "$OUTSIDE/socket" 3>&-
    wait_for as_root test -s /run/sbxsh/lock
    as_root cat /run/sbxsh/lock >"$MANAGED_STATE/daemon.pid"
    at_teardown daemon_stop
}

@test "a login names its key and port, and its steps carry its id" {
    run H 'echo "$SSH_CONNECTION"'
    assert_equal "$(events login '"\(.key) \(.port)"')" \
        "$(ssh-keygen -lf "$SSH_KEY" | cut -d ' ' -f 2) $(cut -d ' ' -f 2 <<<"$output")"
    assert_equal "$(events command .login)" "$(events login .id | grep -E '^[0-9a-f]{12}$')"
    assert_equal "$(events command '[.machine, .step == .run]')" "[\"$(uname -n)\",true]"
}

@test "a login with a certificate is named by the certificate's id" {
    ssh-keygen -q -t ed25519 -N "" -f "$OUTSIDE/ca"
    as_root install -m 644 "$OUTSIDE/ca.pub" /etc/ssh/test-ca.pub
    sshd_setting ca <<<"TrustedUserCAKeys /etc/ssh/test-ca.pub"
    for type in ed25519 ecdsa rsa; do
        ssh-keygen -q -t "$type" -N "" -f "$OUTSIDE/$type"
        ssh-keygen -q -s "$OUTSIDE/ca" -I "$type@example" -n agent "$OUTSIDE/$type.pub"
        ssh -o IdentitiesOnly=yes -i "$OUTSIDE/$type" agent true
    done
    assert_equal "$(events login .key | xargs)" "ed25519@example ecdsa@example rsa@example"
}

@test "requests and bytes are logged with their program and step, by the proxy or directly" {
    for how in "" "--noproxy *"; do
        audit_setup
        A -c "set -f; head -c 300000 /dev/zero | curl -s $how -o /dev/null -X PUT --data-binary @- https://ok.test/"
        wait_for has_event closed .host
        assert_equal "$(events closed '[.host, .port, .program, .sent > 300000 and .sent < 310000, .received > 0]')" \
            '["ok.test",443,"/usr/bin/curl",true,true]'
        assert_equal "$(events closed .step)" "$(events command .step)"
    done
    A -c 'curl -s -X DELETE "http://ok.test/gone?key=private" http://no.test/x'
    wait_for has_event http '.status == 403'
    assert_equal "$(events http '"\(.method) \(.host)\(.path)"' | xargs)" "DELETE ok.test/gone DELETE no.test/x"
    refute_has "$(events http .)" private
}

@test "floods fold into counts, and push out no record, in the file or in syslog" {
    collect_syslog
    B -c ': before'
    A -c ': mine before'
    A -c 'curl -s "http://no.test/?[1-1500]" >/dev/null'
    wait_for eval '(($(events connection ".count // 1" | paste -sd +) == 1500))'
    (($(events connection . | wc -l) < 100))
    printf ': %0120000d' 0 | account_file agent work/long
    as_account agent env --chdir work bash -c 'for _ in {1..40}; do sbxsh -c "$(<long)"; done'
    A -c 'for n in {1..1500}; do /bin/true $n; done'
    B -c ': after'
    A -c ': mine after'
    for text in before "mine before" after "mine after"; do
        has_event command ".text == \": $text\""
        wait_for grep -q "\"text\":\": $text\"" "$OUTSIDE/syslog"
    done
    (($(wc -l <"$OUTSIDE/syslog") < 2500))
    (($(grep -c '"argv":\["/bin/true"' "$OUTSIDE/syslog") < 1500))
    grep -q "over the account's budget for syslog" "$OUTSIDE/syslog"
}

@test "a syslog that takes nothing stops no command, and gets a mark for all that it has missed" {
    collect_syslog
    A -c ': before'
    wait_for grep -q '"text":": before"' "$OUTSIDE/syslog"
    at_teardown kill -CONT "$collector"
    kill -STOP "$collector"
    # More than a socket holds.
    A -c 'for n in {1..700}; do /bin/true $n; done'
    B -c ': meanwhile'
    has_event command '.text == ": meanwhile"'
    assert_equal "$(events exec 'select(.argv[0] == "/bin/true").seq' | wc -l)" 700
    assert_equal "$(events dropped .)" ""

    kill -CONT "$collector"
    last_gets_through() { A -c ': after' && grep -q '"text":": after"' "$OUTSIDE/syslog"; }
    wait_for last_gets_through
    # Each record up to that one has come, or is counted.
    run jq -sc '.[map(.text) | index(": before"):] | .[:(map(.text) | index(": after")) + 1] |
        [.[-1].seq - .[0].seq + 1, (map(if .seq then 1 else .count end) | add), any(.event == "dropped")]' "$OUTSIDE/syslog"
    [[ $output =~ ^\[([0-9]+),([0-9]+),true\]$ ]] || fail "$output"
    assert_equal "${BASH_REMATCH[2]}" "${BASH_REMATCH[1]}"
}

@test "a file goes only when it is old, however many newer ones there are" {
    A -c ': oldest'
    as_root sh -c "mv $LOG $LOG.9; for age in 1 2 3 4 5 6 7 8; do echo '{}' >$LOG.\$age; done"
    fill() { as_root sh -c "truncate -s 16M $LOG; echo >>$LOG"; }
    fill
    A -c true
    has_event command '.text == ": oldest"'
    as_root touch -d '31 days ago' "$LOG.10"
    fill
    A -c true
    not has_event command '.text == ": oldest"'
}

@test "records lost to a full disk get a mark, and audit.required refuses to run meanwhile" {
    as_root mount -t tmpfs -o size=64k,mode=750 test /var/log/sbxsh
    at_teardown as_root umount /var/log/sbxsh
    managed_policy policy.d/strict.conf <<<'accounts = ( { users = [ "second" ]; sandbox = { audit = { required = true; }; }; } );'
    B -c true
    as_root sh -c 'cat /dev/zero >/var/log/sbxsh/filler' || true
    A -c ": $(printf %05000d 0); touch ran"
    as_root test -e /home/agent/work/ran
    for session in running new; do
        run B -c ": $(printf %05000d 0); touch $session"
        assert_status 126
        assert_output_has "audit.required is set"
        assert_output_has "No space left on device"
        not as_root test -e "/home/second/work/$session"
        end_sessions
    done
    as_root rm /var/log/sbxsh/filler
    B -c true
    has_event dropped '.count > 0 and (.cause | test("No space"))'
    assert_has "$(as_root sbxctl log --user agent)" "could not be written"
    assert_has "$(as_root sbxctl log --verify)" "gaps are marked"
}

scribes() {
    pgrep -f '^sbxpolicyd-scribe$'
}

@test "records are worked on without root's rights, and a scribe that hangs leaves a mark" {
    # The worker of a session's proxy lasts, and so does its scribe.
    A -c 'curl -s http://no.test/one'
    wait_for has_event http '.path == "/one"'
    scribes | xargs as_root kill -KILL || true
    A -c 'curl -s http://no.test/two'
    wait_for has_event http '.path == "/two"'
    pid=$(scribes | head -n 1)
    assert_equal "$(grep -E '^(Uid|CapPrm|Seccomp):' "/proc/$pid/status" | xargs)" \
        "Uid: 0 65534 0 65534 CapPrm: 0000000000000000 Seccomp: 2"
    not as_account agent kill -0 "$pid"
    scribes | xargs as_root kill -STOP || true
    A -c 'curl -s http://no.test/three'
    wait_for eval 'B -c true && has_event dropped ".count > 0"'
}

@test "log --verify finds a line that is edited, removed, moved or added, in any file" {
    for round in 1 2; do
        A -c ": one $round" && A -c ": two $round" && A -c ": three $round"
        ((round == 2)) || as_root mv "$LOG" "$LOG.1"
    done
    end_sessions
    assert_has "$(as_root sbxctl log --verify)" "are intact"
    for file in "$LOG" "$LOG.1"; do
        as_root cp "$file" "$OUTSIDE/saved"
        for edit in s/two/TWO/ '$s/"uid"/"UID"/' 1d 2d '$d' '1{h;d};2G' 2p '1i{"event":"login"}' '$a{}'; do
            as_root sed -i "$edit" "$file"
            run as_root sbxctl log --verify
            [[ $status == 1 && $output == *"not intact"* ]] || fail "$edit on $file:" "$output"
            as_root cp "$OUTSIDE/saved" "$file"
        done
    done
    as_root sbxctl log --verify
}

@test "--verify finds an old file that is passed off as one of 0.1.0, or has an unfinished line" {
    A -c ': one' && end_sessions
    as_root mv "$LOG" "$LOG.1"
    A -c ': two' && end_sessions
    as_root cp "$LOG.1" "$OUTSIDE/saved"
    as_root sed -i -E 's/one/ONE/; s/,("first":true,)?"seq".*/}/' "$LOG.1"
    run as_root sbxctl log --verify
    assert_status 1
    as_root cp "$OUTSIDE/saved" "$LOG.1"
    as_root sbxctl log --verify
    printf '{"event":"login"}' | as_root tee -a "$LOG.1"
    run as_root sbxctl log --verify
    assert_status 1
    assert_output_has "an unfinished line"
}

@test "syslog has the chain's head, which shows a log that root has written anew" {
    collect_syslog
    A -c ': original'
    end_sessions
    wait_for grep -q '"text":": original"' "$OUTSIDE/syslog"
    witness=$(jq -r 'select(.text == ": original") | "\(.seq):\(.hash)"' "$OUTSIDE/syslog" | tail -n 1)
    as_root sbxctl log --verify "$witness"
    as_root python3 -c '
import hashlib, sys
lines, before = open(sys.argv[1]).read().replace("original", "harmless").splitlines(), None
with open(sys.argv[1], "w") as log:
    for line in lines:
        before = line[:-66] + hashlib.sha256(before.encode()).hexdigest() + line[-2:] if before else line
        print(before, file=log)' "$LOG"
    as_root mv /var/lib/sbxsh/audit-head{,.saved}
    at_teardown as_root mv /var/lib/sbxsh/audit-head{.saved,}
    as_root sbxctl log --verify
    run as_root sbxctl log --verify "$witness"
    assert_status 1
    assert_output_has "does not have the hash"
}

@test "--verify takes later lines with no chain only from a session that 0.1.0 began" {
    line_of() { printf '{"event":"running","session":"%s"}\n' "$1" | as_root tee -a "$LOG"; }
    as_root rm -f "$LOG" /var/lib/sbxsh/audit-head
    line_of aaaaaaaaaaaa
    A -c ': one' && end_sessions
    line_of aaaaaaaaaaaa
    A -c ': two' && end_sessions
    run as_root sbxctl log --verify
    assert_success
    assert_output_has "1 later lines have none"
    line_of bbbbbbbbbbbb
    run as_root sbxctl log --verify
    assert_status 1
    assert_output_has "no part of the chain"
}

@test "a log of 0.1.0 reads whole, and the filters pick by account, time, kind, step and number" {
    as_root rm -f "$LOG" /var/lib/sbxsh/audit-head # After an upgrade, the chain starts at 1.
    as_root tee "$LOG.1" >/dev/null <<'END'
{"time":"2026-12-01T10:00:00.000Z","event":"login","account":"old","uid":7,"service":"sshd","from":"192.0.2.1"}
{"time":"2026-12-01T10:00:01.000Z","event":"connection","account":"old","uid":7,"session":"bbbbbbbbbbbb","host":"no.test","port":80,"verdict":"refused","rule":"not listed"}
{"time":"2026-12-01T10:00:02.500Z","event":"command","account":"old","uid":7,"run":"aaaaaaaaaaaa","session":"bbbbbbbbbbbb","directory":"/","text":"make","exit":2,"duration":2.000}
END
    A -c ': one' && B -c ': two' && A -c ': three'
    assert_equal "$(as_root sbxctl log --user old)" "2026-12-01 UTC
10:00:00  old  login                  sshd from 192.0.2.1
10:00:00  old  step     aaaaaaaaaaaa  [exit 2] make
10:00:01  old  session  bbbbbbbbbbbb  (in no known step)
                        refused       no.test:80 (refused): not listed"
    assert_equal "$(as_root sbxctl log --json --user old)" "$(as_root cat "$LOG.1")"
    texts() { as_root sbxctl log --json --event command "$@" | jq -r .text | paste -sd ,; }
    assert_equal "$(texts)" "make,: one,: two,: three"
    assert_equal "$(texts --since 1h --user agent)" ": one,: three"
    assert_equal "$(texts --since 2026-12-01T11:00:02+01:00 -n 9)" "make,: one,: two,: three"
    assert_equal "$(texts --since '2026-12-01 10:01')" ": one,: two,: three"
    assert_equal "$(texts -n 2)" ": two,: three"
    assert_equal "$(texts --step aaaa)" make
    assert_equal "$(as_root sbxctl log -n 1 | grep -c ' step ')" 1
    assert_has "$(as_root sbxctl log --verify)" "3 earlier lines have no chain"
    assert_has "$(TERM=xterm script -qc 'as_root sbxctl log' /dev/null </dev/null)" $'\e[1;31mrefused'
    for wrong in "--since soon" "--event exce" "-n x" "--verify --json"; do
        # shellcheck disable=SC2086 # Its words.
        run as_root sbxctl log $wrong
        assert_status 2
    done
}
