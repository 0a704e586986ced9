#!/usr/bin/env bats
# docs/guide/rollout.md, carried out as it is written.

load helpers
load managed/helpers

# Prints the page, with what each command really prints in the place of what the page shows.
replay() {
    local line block='' file=''
    while IFS= read -r -u 4 line; do
        if [[ $line == '```'* ]]; then
            [[ $block ]] && block='' file='' || block=$line
            [[ ! $file ]] || : >"$file"
        elif [[ $line =~ ^'<!-- file '(.*)' -->'$ ]]; then
            file=${BASH_REMATCH[1]}
        elif [[ $block && $file ]]; then
            echo "$line" >>"$file"
        elif [[ $block == '```console' ]]; then
            [[ $line != '$ '* ]] || { echo "$line" && as_typed "${line#\$ }"; }
            continue
        fi
        echo "$line"
    done 4<"$1"
}

# stdout comes before stderr, so that their order is always the same.
as_typed() {
    { eval "$1" 2>"$OUTSIDE/errors" || true; cat "$OUTSIDE/errors"; } </dev/null | sed "s|$PWD/|/home/ann/|g"
}

sudo() {
    as_root "$@"
}

@test "the guide takes two teams from log-only to enforcing, with the output that it shows" {
    as_root groupadd team-web
    as_root groupadd team-data
    make_account web1 --uid 2001 --groups team-web
    make_account data1 --uid 2002 --groups team-data
    at_teardown as_root sbxctl unenroll --group team-web
    at_teardown as_root sbxctl unenroll --group team-data
    sshd_start
    daemon_start
    mkdir -p policy/policy.d
    cp /usr/share/sbxsh/policy.conf policy

    page=/usr/share/doc/sbxsh/guide/rollout.md
    replay $page >"$OUTSIDE/shown"
    diff $page "$OUTSIDE/shown"
    assert_heard_nothing no.test
}
