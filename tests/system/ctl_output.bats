#!/usr/bin/env bats
# How sbxctl's help, tables and colours look, on a terminal and in a pipe.

load helpers
load managed/helpers

ESCAPE=$'\e'

# usage: on_terminal COLUMNS COMMAND. Prints what a terminal of that width is sent.
on_terminal() {
    TERM=xterm script --quiet --command "stty cols $1 -onlcr; $2" /dev/null </dev/null
}

widest() {
    sed "s/$ESCAPE\\[[0-9;]*m//g" | LC_ALL=C.UTF-8 wc --max-line-length
}

commands() {
    sbxctl --help | awk '$1 == "sbxctl" { print $2 }'
}

@test "help groups every command by task, and explains each option, as does the manual" {
    assert_has "$(sbxctl --help)" $'Monitor:\n  sbxctl doctor'
    assert_equal "$(commands | sort)" "$(nm /usr/bin/sbxctl | sed -n 's/.* d entry_//p' | sort)"
    page=$(MANWIDTH=2000 man sbxctl)
    for command in $(commands); do
        help=$(sbxctl "$command" --help)
        assert_equal "$(sbxctl help "$command")" "$help"
        for option in $(sed '/^$/q' <<<"$help" | grep -oE -- '--[a-z][a-z-]*' | sort -u | xargs); do
            grep -qE -- "^  $option( [A-Z|]+)? {2,}[a-z]" <<<"$help" || fail "$command --help does not explain $option"
            grep -qE -- "^ {7}$command .*$option|^ {7}$option" <<<"$page" || fail "the manual lacks $command $option"
        done
    done
    assert_has "$(sbxctl enrol 2>&1)" "did you mean enroll?"
}

@test "on a terminal, help and tables fit and lose nothing; in a pipe each row is one plain line" {
    make_account an-account-with-a-long-name-xyz --shell /usr/bin/sbxsh
    assert_equal "$(sbxctl accounts)" "ACCOUNT                          UID   KIND   GROUP  STATE
an-account-with-a-long-name-xyz  $(id -u an-account-with-a-long-name-xyz)  login  -      refused: its shell is sbxsh, but it is not enrolled"
    for command in accounts --help "why --help"; do
        shown=$(on_terminal 50 "sbxctl $command")
        (($(widest <<<"$shown") <= 50)) || fail "too wide:" "$shown"
        assert_has "$shown" "${ESCAPE}["
        # shellcheck disable=SC2086 # Its words.
        piped=$(sbxctl $command)
        refute_has "$piped" "$ESCAPE"
        assert_equal "$(on_terminal 50 "NO_COLOR=1 sbxctl $command" | tr -d ' \n' | wc -c)" \
            "$(tr -d ' \n' <<<"$piped" | wc -c)"
    done
}

@test "wide characters keep a table's columns in line" {
    make_repo ~/日本語のフォルダーの名前
    cd ~/日本語のフォルダーの名前
    keep_session
    shown=$(on_terminal 76 "sbxctl sessions")
    (($(widest <<<"$shown") <= 76)) || fail "too wide:" "$shown"
    iconv -f UTF-8 -t UTF-8 <<<"$shown"
}
