#!/usr/bin/env bats
# What is installed beside the programs: help, manual pages, completion and log rotation.
# tests/package has the slower tests, of the package itself.

load helpers
load managed/helpers

PROGRAMS=(/usr/bin/sbxsh /usr/bin/sbxctl /usr/sbin/sbxpolicyd /usr/libexec/sbxsh/sbxproxy)

page() {
    MANWIDTH=2000 man --warnings "$1"
}

options_in() {
    grep -oE -- '--[a-z][a-z-]*' | grep -vx -e --help -e --version | sort -u
}

# Prints what Tab offers at the end of these words.
# shellcheck disable=SC2016 # The inner shell expands it.
offers() {
    bash -c 'source /usr/share/bash-completion/bash_completion
        source "/usr/share/bash-completion/completions/$1"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*
        COMP_POINT=${#COMP_LINE}
        "_$1" "$1" 2>/dev/null
        echo "${COMPREPLY[*]}"' - "$@"
}

@test "each program has --help and --version, and a manual page with all its options" {
    version=$(sbxsh --version | cut -d ' ' -f 2)
    for program in "${PROGRAMS[@]}"; do
        name=${program##*/}
        assert_equal "$("$program" --version)" "$name $version"
        help=$("$program" --help)
        assert_has "$help" usage:
        text=$(page "$name")
        for option in $(options_in <<<"$help"); do
            [[ $text == *"$option"* ]] || fail "the page of $name lacks $option; see man/"
        done
    done
}

@test "sbxctl's page has an entry for each command" {
    text=$(page sbxctl)
    for command in $(sbxctl --help | awk '$1 == "sbxctl" { print $2 }'); do
        grep -qE "^ {7}$command( |$)" <<<"$text" || fail "man/sbxctl.1.md lacks $command"
    done
    assert_equal "$(sbxctl --help | grep -c '^  sbxctl enroll ')" 1
}

@test "each page formats with no warning and no Markdown left, and has a summary for apropos" {
    for name in "${PROGRAMS[@]##*/}" pam_sbxsh sbxsh.conf; do
        run --separate-stderr page "$name"
        assert_equal "$name: $stderr" "$name: "
        refute_output_has '|---'
        refute_output_has ']('
        refute_output_has '```'
        assert_has "$(lexgrog "$(man -w "$name")")" "\"$name - "
    done
    assert_has "$(page sbxsh.conf)" network.allowedDomains
}

@test "completion offers commands, options and their values" {
    assert_equal "$(offers sbxctl enr)" enroll
    assert_equal "$(offers sbxctl enroll --k)" --keep-shell
    assert_equal "$(offers sbxctl enroll teste)" tester
    assert_equal "$(offers sbxctl why '')" "read write connect"
    assert_equal "$(offers sbxctl why read READ)" README.md
    assert_equal "$(offers sbxctl policy --work)" --workspace
    assert_equal "$(offers sbxctl secret r)" remove
    assert_equal "$(offers sbxctl check --s)" "--setting-sources --settings --strict"
    assert_equal "$(offers sbxctl enroll --group teste)" tester
    assert_equal "$(offers sbxctl approve --f)" --for
    assert_equal "$(offers sbxsh --add)" --add-dir
    mkdir REAL
    assert_equal "$(offers sbxsh --workspace REA)" REAL
}

@test "logrotate keeps the daemon's series of files, whatever its global settings" {
    guest_unpack logrotate
    make_account agent
    enroll agent
    daemon_start
    printf '%s\n' compress dateext 'rotate 1' 'olddir /tmp' 'include /usr/share/sbxsh/logrotate' |
        as_root install -m 644 /dev/stdin /run/logrotate.conf
    for round in {1..11}; do
        as_account agent sbxsh -c ": round $round"
        wait_for audit_has "round $round"
        ((round == 11)) || as_root logrotate --force --state /dev/null /run/logrotate.conf
    done
    assert_equal "$(as_root ls /var/log/sbxsh | xargs)" "$(echo audit.jsonl{,.1,.10,.{2..9}})"
    assert_equal "$(as_root sbxctl log | grep -oP 'round \K\d+' | xargs)" "$(echo {1..11})"
    as_root sbxctl log --verify
}

@test "SIGUSR2 restarts the daemon from its new file, with the same pid" {
    make_account agent
    enroll agent
    daemon_start
    as_root install /usr/sbin/sbxpolicyd /usr/sbin/sbxpolicyd.new
    as_root mv /usr/sbin/sbxpolicyd{.new,}
    as_root kill -USR2 "$(as_root cat /run/sbxsh/lock)"
    wait_for as_root test "/proc/$(daemon_pid)/exe" -ef /usr/sbin/sbxpolicyd
    wait_for as_account agent sbxsh -c true
}
