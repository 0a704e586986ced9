#!/usr/bin/env bats
# Commands that start while a policy file is being saved.

load helpers
load managed/helpers

RULE='/* Ours. */ sandbox = { filesystem = { denyRead = [ "hidden" ]; }; };'
DROP_IN=/etc/sbxsh/policy.d/hide.conf

setup_file() { managed_host; }

setup() {
    managed_setup
    OWN=$HOME/.config/sbxsh/policy.conf
    echo secret | tee hidden | account_file agent work/hidden
    echo "$RULE" >"$OUTSIDE/rule"
}

# The ways in which a file, $1, gets the text of $2. Each stays unfinished for a while.
WAYS=(
    '{ sleep 0.3; cat "$2"; } >"$1"'
    '{ echo "# Generated"; sleep 0.3; cat "$2"; } >"$1"'
    ': >"$1"; sleep 0.3; cat "$2" >>"$1"'
    'mv "$1" "$1~"; sleep 0.3; cp "$2" "$1"; rm "$1~"'
)

is_unfinished() {
    not grep -qs denyRead "$1"
}

# stays_hidden FILE WRITER COMMAND...: runs COMMAND in the middle of each way of saving.
stays_hidden() {
    local way saver
    "${@:3}" -c 'grep secret hidden'
    "$2" install -D -m 644 "$OUTSIDE/rule" "$1"
    for way in "${WAYS[@]}"; do
        not "${@:3}" -c 'grep secret hidden'
        "$2" bash -c "$way" sh "$1" "$OUTSIDE/rule" 3>&- &
        saver=$!
        until is_unfinished "$1" || gone "$saver"; do :; done
        run "${@:3}" -c 'grep secret hidden'
        assert_ran_and_failed
        wait "$saver"
    done
}

@test "a user's file that is being saved keeps its denials" {
    stays_hidden "$OWN" env sbxsh
}

@test "so does root's, for an account that is not enrolled" {
    stays_hidden "$DROP_IN" as_root sbxsh
}

@test "so does root's, for an enrolled account" {
    stays_hidden "$DROP_IN" as_root A
}

@test "a file that no command has read yet counts while it is moved aside" {
    for place in "env $OWN" "as_root $DROP_IN"; do
        read -r writer file <<<"$place"
        S 'grep secret hidden'
        "$writer" install -D -m 644 "$OUTSIDE/rule" "$file"
        "$writer" mv "$file" "$file~"
        background "$writer" sh -c 'sleep 0.2; cp "$0~" "$0"' "$file"
        run S 'grep secret hidden'
        assert_ran_and_failed
        wait "$PID"
        "$writer" rm "$file" "$file~"
    done
}

@test "root's file does not count for another user while only its first half is written" {
    S 'grep secret hidden'
    as_root mkdir -p "${DROP_IN%/*}"
    background as_root sh -c '{ echo "accounts = ( );"; sleep 0.3; cat "$1"; } >"$0"' "$DROP_IN" "$OUTSIDE/rule"
    wait_for grep -qs accounts "$DROP_IN"
    run S 'grep secret hidden'
    assert_ran_and_failed
}

@test "a project's settings keep their denials while they are saved again and again" {
    mkdir .claude
    echo '{"permissions": {"deny": ["Read(./hidden)"]}}' | tee "$OUTSIDE/rule" >.claude/settings.json
    not S 'grep secret hidden'
    background bash -c 'while cp "$0" "$1"; do mv "$1" "$1~"; cat "$0" >"$1"; done' \
        "$OUTSIDE/rule" .claude/settings.json
    for _ in {1..40}; do
        not S 'grep secret hidden'
    done
}

@test "the daemon keeps its last good policy for as long as a program writes the file, and says so" {
    managed_policy policy.d/hide.conf <<<"$RULE"
    not A -c 'grep secret hidden'
    background as_root bash -c '{ echo "accounts = ( );"; until [[ -e $0 ]]; do sleep 0.05; done; } >"$1"' \
        "$OUTSIDE/go" "$DROP_IN"
    at_teardown touch "$OUTSIDE/go"
    wait_for grep -q accounts "$DROP_IN"
    run as_root sbxctl reload
    assert_output_has "$DROP_IN is being saved"
    run A -c 'grep secret hidden'
    assert_ran_and_failed
    touch "$OUTSIDE/go"
    wait "$PID"
    A -c 'grep secret hidden'
}

@test "a file that is really emptied or removed counts" {
    for change in 'truncate -s 0' rm; do
        install -D "$OUTSIDE/rule" "$OWN"
        not S 'grep secret hidden'
        $change "$OWN"
        S 'grep secret hidden'
        managed_policy policy.d/hide.conf <<<"$RULE"
        not A -c 'grep secret hidden'
        # shellcheck disable=SC2086 # The words of a command.
        as_root $change "$DROP_IN"
        wait_for A -c 'grep secret hidden'
        as_root rm -f "$DROP_IN"
    done
}
