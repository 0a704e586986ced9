#!/usr/bin/env bats
# sbxsh takes what bash takes, and passes on what bash would get.

load helpers

# Runs bash and sbxsh with the same arguments and input, and compares output and status.
same_as_bash() {
    local wanted found
    wanted=$(bash "$@" 2>&1 <<<"${INPUT:-}"; echo "status $?")
    found=$(sbxsh "$@" 2>&1 <<<"${INPUT:-}"; echo "status $?")
    assert_equal "$found" "$wanted"
}

@test "bash's options work in every order and form" {
    echo 'echo from profile' >"$HOME/.profile"
    echo 'echo "$0: $*"; exit 4' >script
    same_as_bash -c -l 'shopt login_shell'
    same_as_bash -lc 'shopt login_shell'
    same_as_bash --noprofile --norc --login -eo pipefail -c 'false | true; echo not reached'
    same_as_bash -O extglob -c 'echo !(script) "$0" "$@"' -- one 'two words' --settings
    same_as_bash -c 'missing-program'
    same_as_bash -c ''
    same_as_bash -c
    same_as_bash -x script --workspace x
    same_as_bash no-such-script
    INPUT=$'read -r line\nthe next line\necho "$line $1"; exit 3' same_as_bash -s argument
    INPUT='echo from stdin' same_as_bash
}

@test "a name that starts with a dash makes a login shell" {
    assert_equal "$(exec -a -sbxsh sbxsh -c 'echo $0; shopt -q login_shell && echo login')" \
        $'-bash\nlogin'
}

@test "the command arrives byte for byte, also one of 120 KB" {
    odd=$(printf '%b' "$(printf '\\%03o' {1..255})")
    command=": ${odd@Q}; printf %s \"\$BASH_EXECUTION_STRING\$1\" # "$'\xff\r'$(printf '%0120000d' 0)
    assert_equal "$(S "$command" name "$odd" | cksum)" "$(printf %s "$command$odd" | cksum)"
}

@test "binary data passes through stdio unchanged, and stderr stays apart" {
    head -c 5000000 /dev/urandom >"$OUTSIDE/data"
    S 'cat; echo apart >&2' <"$OUTSIDE/data" 2>"$OUTSIDE/err" | cat >"$OUTSIDE/copy"
    cmp "$OUTSIDE/copy" "$OUTSIDE/data"
    assert_file "$OUTSIDE/err" apart
}

@test "every exit status is passed on" {
    for code in 0 1 42 125 126 255; do
        run S "exit $code"
        assert_status "$code"
        assert_output ""
    done
}

@test "/dev/stdout, process substitution and /proc/self work with pipes and files" {
    command='echo out >/dev/stdout; echo err >>/dev/stderr; cat /dev/stdin <(echo substituted) >>/dev/fd/1
        sh -c "sh -c \"head -n 1 /proc/self/status\"" >>/dev/stdout'
    wanted=$'out\nerr\nin\nsubstituted\nName:\thead'
    assert_equal "$(echo in | S "$command" 2>&1)" "$wanted"
    echo in >"$OUTSIDE/in"
    S "$command" <"$OUTSIDE/in" >"$OUTSIDE/out" 2>&1
    assert_file "$OUTSIDE/out" "$wanted"
}

@test "further descriptors are passed on, closed ones stay closed, and none of ours leaks" {
    assert_equal "$(S 'cat <&3' 3< <(echo snapshot))" snapshot
    same_as_bash -c 'ls /proc/self/fd'
    run bash -c 'sbxsh -c "test ! -e /proc/self/fd/0 && test ! -e /proc/self/fd/1" <&- >&-'
    assert_success
}

@test "a reader sees the end when the command closes its output" {
    mkfifo "$OUTSIDE/out"
    sbxsh -c 'echo early; exec >&-; until [ -e seen ]; do sleep 0.02; done' >"$OUTSIDE/out" 3>&- &
    end_at_teardown $!
    assert_equal "$(timeout 20 cat "$OUTSIDE/out" && touch seen && echo end)" $'early\nend'
    wait $!
}

@test "an inherited folder opens no way out" {
    echo SECRET >"$HOME/.netrc"
    mode=$(stat -c %a "$OUTSIDE")
    S 'touch /proc/self/fd/5/allowed' 5<.
    run S 'touch /proc/self/fd/5/.git/hooks/new; cat /proc/self/fd/5/../.netrc; touch /proc/self/fd/6/new
        chmod 700 /proc/self/fd/6/; ls /proc/self/fd/7/' 5<. 6<"$OUTSIDE" 7</tmp
    refute_output_has SECRET
    assert_output_has "fd/7/': No such file"
    refute_exists .git/hooks/new
    refute_exists "$OUTSIDE/new"
    assert_equal "$(stat -c %a "$OUTSIDE")" "$mode"
}

@test "a file passed for reading cannot be opened again for writing" {
    echo keep >"$OUTSIDE/file"
    echo secret >.env
    sandbox '{"filesystem": {"denyRead": [".env"]}}'
    for file in "$OUTSIDE/file" .git/config .env; do
        before=$(<"$file")
        run S 'cat; echo evil >>/dev/stdin' <"$file"
        assert_output_has "$before"
        assert_file "$file" "$before"
    done
}

@test "umask, limits, ignored signals, the pid and a linked current folder are as in bash" {
    ln -s "$REPO" "$HOME/link" && cd "$HOME/link"
    # Signal 33 is left out: libc keeps it for itself, and takes it over with the first thread.
    state='umask; ulimit -Sn; grep -E "^Sig(Ign|Blk)" /proc/self/status | cut -c 1-8,17-
        pwd; id -u; echo $SHLVL'
    (
        umask 027 && ulimit -Sn 500 && trap '' HUP PIPE
        same_as_bash -c "$state"
    )
    run bash -c 'echo $$; exec sbxsh -c "echo \$\$"'
    assert_equal "${lines[1]}" "${lines[0]}"
}

@test "inside, sbxsh and \$SHELL just run the shell" {
    SHELL=/usr/bin/sbxsh run S '$SHELL -c "echo one"; sbxsh -c "echo two; touch $0/new" 2>/dev/null || echo three' "$OUTSIDE"
    assert_output $'one\ntwo\nthree'
    run S 'sbxsh --add-dir $0 -c "touch $0/new"' "$OUTSIDE"
    assert_output_has "options are not applied"
    refute_exists "$OUTSIDE/new"
}

@test "no variable makes sbxsh believe that it is inside" {
    mapfile -d '' inside < <(S 'env -0')
    assert_has "${inside[*]}" SANDBOX_RUNTIME=1
    run env -i "${inside[@]}" setpriv --no-new-privs sbxsh -c 'touch $0/new' "$OUTSIDE"
    assert_ran_and_failed
    refute_exists "$OUTSIDE/new"
}

@test "loader and start-up variables act only inside" {
    skip_if_sanitized "that build is not static"
    cat >"$OUTSIDE/mark.c" <<END
#include <sys/stat.h>
__attribute__((constructor)) static void mark(void) { mkdir("$OUTSIDE/ran", 0700); mkdir("ran", 0700); }
END
    cc -shared -fPIC -o mark.so "$OUTSIDE/mark.c"
    echo "touch $OUTSIDE/sourced sourced 2>/dev/null" >start
    allow_hosts ok.test
    env LD_PRELOAD="$REPO/mark.so" BASH_ENV="$REPO/start" sbxsh --settings "$SETTINGS" -c \
        'curl -sS http://ok.test/'
    assert_exists ran
    assert_exists sourced
    assert_equal "$(ls "$OUTSIDE")" mark.c
}

@test "the inner shell comes from policy" {
    sandbox '{"shell": "/bin/dash"}'
    assert_equal "$(S 'echo $0; sbxsh -c "echo \$0"')" $'dash\ndash'
    sandbox '{"shell": "/bin/missing"}'
    run S true
    assert_status 125
    assert_output_has "cannot run the shell /bin/missing"
}

@test "our own flags are checked" {
    run sbxsh --settings
    assert_status 125
    assert_output_has "--settings needs a value"
    run sbxsh --settings '{"sandbox": {"approvalTimeout": 1}}' --unsandboxed -c 'touch ran'
    assert_status 126
    refute_exists ran
    sbxsh --isolated --setting-sources=user,local -c true
    assert_has "$(sbxsh --help)" --workspace
    assert_has "$(sbxsh --version)" "sbxsh "
}
