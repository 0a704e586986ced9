#!/usr/bin/env bats
# Each command of a session is its own caller's, whoever started the session.

load helpers

@test "the shell takes the name that exec -a gives, as bash does" {
    for name in chosen /opt/some/name -chosen; do
        assert_equal "$(exec -a "$name" sbxsh -c 'echo "$0"; shopt login_shell')" \
            "$(exec -a "$name" bash -c 'echo "$0"; shopt login_shell')"
    done
    assert_equal "$(S 'echo "$0"')" bash
    assert_equal "$(exec -l sbxsh -c 'echo "$0"')" -bash
}
