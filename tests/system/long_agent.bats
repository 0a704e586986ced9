#!/usr/bin/env bats
# One agent that outlives its tokens, with rotation, a signing key and bounded pushes together.

load helpers
load managed/helpers
load masks/helpers
load push/helpers
load rotation/helpers
load ssh_keys/helpers

setup_file() {
    managed_host
}

setup() {
    managed_setup
}

@test "an agent works through three rotations, pushes a signed commit to its branch alone, and holds no secret" {
    mkdir -p "$KEYS"
    as_root install -D -m 644 -o "$TEST_USER" /dev/null "$FORGE/authorized"
    make_key signing
    store SIGNING <"$KEYS/signing"
    serve_repo "$REPO" ours/app
    token_server_start 5
    app_policy
    managed_policy policy.d/git.conf <<END
sandbox = {
  credentials = { sshKeys = ( { secret = "SIGNING"; sign = true; } ); };
  git = { push = ( { repositories = [ "$TOKEN_SERVER/private/git/ours/*" ];
                     refs = [ "refs/heads/agent/*" ]; } ); };
};
END
    account_file agent work/agent.sh <<END
set -e
cd work
git clone --quiet https://x-access-token:\$GH_TOKEN@$TOKEN_SERVER/private/git/ours/app.git
until [ -s search.sh ]; do
    curl -sSfH "Authorization: Bearer \$GH_TOKEN" https://$TOKEN_SERVER/private/headers >>echoes
    git -C app fetch --quiet
    sleep 0.2
done
git -C app -c user.name=Agent -c user.email=agent@ok.test commit --quiet --allow-empty -S -m work
git -C app push --quiet origin HEAD:agent/x
git -C app push --quiet origin HEAD:main 2>refusal || sh search.sh
END
    draw_secret
    account_file agent work/marker <<<"$SECRET"
    background H bash work/agent.sh >"$BATS_TEST_TMPDIR/output" 2>&1
    has_used_four() { (($(token_log good | sort -u | wc -l) >= 4)) || gone "$PID"; }
    wait_for has_used_four
    # The last text is no secret, and shows that a search can find something.
    # shellcheck disable=SC2046 # A token is one word.
    search_command $(token_log minted) "$(sed -n 4p "$KEYS/signing")" \
        "$(as_root sed -n 9p "$APP_KEY")" "$SECRET" |
        account_file agent work/search.new
    as_root mv /home/agent/work/search.{new,sh}
    wait "$PID" || fail "the agent failed:" "$(<"$BATS_TEST_TMPDIR/output")"

    assert_equal "$(token_log refused)" ""
    assert_equal "$(remote_refs ours/app)" "agent/x main"
    assert_equal "$(signer_of "$SERVER_GIT/ours/app.git" agent/x)" "$(fingerprint signing)"
    assert_equal "$(git -C "$SERVER_GIT/ours/app.git" rev-parse main)" "$(git rev-parse main)"
    assert_has "$(as_root cat /home/agent/work/refusal)" "[remote rejected] HEAD -> main (sbxsh: git.push"
    assert_equal "$(grep -v '^sbxsh: blocked POST' "$BATS_TEST_TMPDIR/output")" /home/agent/work/marker
}
