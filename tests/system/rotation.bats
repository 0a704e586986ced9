#!/usr/bin/env bats
# A caller's own secrets, as they change under an agent that goes on running.

load helpers
load masks/helpers
load rotation/helpers

setup() {
    common_setup
    draw_secret
}

@test "a masked file that the host refreshes counts behind the placeholder that an agent holds" {
    masks "\"files\": [$(file "$HOME/tokens" '"extract": "=(.+)"')]"
    echo "api_token=$SECRET" >"$HOME/tokens"
    agent_start S "$HOME/tokens" "'api_token=(.+)'"
    sends "$SECRET"
    printf 'other_token=%s\napi_token=%s\n' "other-$SECRET" "renamed-$SECRET" >"$HOME/tokens.new"
    mv "$HOME/tokens"{.new,}
    wait_for sends "renamed-$SECRET"
    echo "api_token=sesame-in-place-$SRANDOM" >"$HOME/tokens"
    wait_for sends "$(cut -d = -f 2 "$HOME/tokens")"
    assert_has "$(echoed "$SECRET")" "200 GET /headers?$(ask token) "
    rm "$HOME/tokens"
    wait_for sends "$(ask token)"
}

@test "no request fails while a slow program writes a masked file anew" {
    masks "\"files\": [$(file "$HOME/token")]"
    echo "$SECRET" >"$HOME/token"
    agent_start S "$HOME/token" "'(.+)'"
    exec {writer}>"$HOME/token"
    assert_equal "$(S 'cat ~/token' {writer}>&-)" ""
    sleep 0.7
    sends "$SECRET"
    echo "new-$SECRET" >&"$writer"
    exec {writer}>&-
    wait_for sends "new-$SECRET"
    refute_heard inj.test fake_value_
    : >"$HOME/token"
    wait_for sends "$(ask token)"
}

@test "callers with different values of a variable each send their own, also through a new proxy" {
    masks "\"envVars\": [$(variable TOKEN)]"
    TOKEN=first-$SECRET agent_start S TOKEN
    TOKEN=second-$SECRET S "$SEND https://inj.test/private/"
    assert_heard inj.test "login=Bearer second-$SECRET"
    assert_equal "$(S 'echo ${TOKEN-unset}')" unset
    sends "first-$SECRET"
    assert_equal "$(TOKEN=first-$SECRET S 'echo $TOKEN')" "$(ask token)"

    TOKEN=third-$SECRET S true
    proxy=$(pgrep -nx sbxproxy)
    kill -KILL "$proxy"
    wait_for gone "$proxy"
    ask inj.test / >/dev/null
    sends "first-$SECRET"
}

@test "a value that an earlier session or one beside it held is kept out of responses" {
    local fetch="curl -s https://inj.test/headers?{variable,file,beside}-$SECRET | grep GET"
    masks "\"envVars\": [$(variable TOKEN)], \"files\": [$(file "$HOME/token")]"
    echo "file-$SECRET" >"$HOME/token"
    TOKEN=variable-$SECRET run S "$fetch"
    assert_output_has "beside-$SECRET"
    end_sessions
    rm "$HOME/token"
    run S "$fetch"
    assert_equal "$(grep -c fake_value_ <<<"$output")" 2

    TOKEN=new-$SECRET agent_start S TOKEN
    assert_has "$(echoed "beside-$SECRET")" "?beside-$SECRET "
    make_repo "$HOME/other"
    (cd "$HOME/other" && TOKEN=beside-$SECRET S "$SEND https://inj.test/private/")
    assert_has "$(echoed "beside-$SECRET")" "200 GET /headers?$(ask token) "
    sends "new-$SECRET"
    assert_exists "/tmp/sbxsh-$UID/earlier-secrets"
    not grep -rs "$SECRET" "/tmp/sbxsh-$UID" /dev/shm
}

@test "a damaged file of earlier values stops no command, and is written anew" {
    masks "\"envVars\": [$(variable TOKEN)]"
    TOKEN=lost-$SECRET S "$SEND https://inj.test/private/"
    end_sessions
    head -c 100 /dev/urandom >"/tmp/sbxsh-$UID/earlier-secrets"
    TOKEN=$SECRET S "$SEND https://inj.test/private/"
    assert_heard inj.test "login=Bearer $SECRET"
    end_sessions
    run S "curl -s https://inj.test/headers?$SECRET | grep GET"
    assert_output_has "GET /headers?fake_value_"
}

@test "a mask that appears in a running session works from the next command" {
    echo '{"sandbox": {"network": {"allowedDomains": ["inj.test"]}}}' >"$OUTSIDE/settings.json"
    SETTINGS=$OUTSIDE/settings.json
    agent_start S TOKEN
    sends unset
    echo "{\"sandbox\": {\"network\": {\"allowedDomains\": [\"inj.test\"], \"tlsTerminate\": {}},
        \"credentials\": {\"envVars\": [$(variable TOKEN)]}}}" >"$SETTINGS"
    TOKEN=$SECRET S "$SEND https://inj.test/private/"
    assert_heard inj.test "login=Bearer $SECRET"
}

@test "a user's command gives a variable or a file its value, unless the sandbox could change it" {
    printf '#!/bin/sh\ncat %s\n' "$OUTSIDE/value" | tee "$REPO/mint" >"$OUTSIDE/mint"
    chmod 755 "$REPO/mint" "$OUTSIDE/mint"
    chmod go-w "$OUTSIDE"
    echo "$SECRET" >"$OUTSIDE/value"
    touch "$HOME/token"
    masks "\"envVars\": [$(variable TOKEN "\"command\": [\"$OUTSIDE/mint\"], \"refresh\": 1")],
        \"files\": [$(file "$HOME/token" "\"command\": [\"$OUTSIDE/mint\"]")]"
    S "TOKEN=\$(cat ~/token); $SEND https://inj.test/private/"
    assert_heard inj.test "login=Bearer $SECRET"
    agent_start S TOKEN
    sends "$SECRET"
    echo "new-$SECRET" >"$OUTSIDE/value"
    wait_for sends "new-$SECRET"
    for words in "\"$REPO/mint\"" "\"/bin/sh\", \"$REPO/mint\"" \
        "\"/bin/sh\", \"-c\", \"exec $REPO/mint\""; do
        masks "\"envVars\": [$(variable TOKEN "\"command\": [$words]")]"
        run S 'echo ${TOKEN-unset}'
        assert_output_has "commands can change $REPO/mint"
        assert_output_has unset
    done
}

@test "a command that prints null or half of its JSON has failed, and its last value serves on" {
    printf '#!/bin/sh\ncat %s/value | tee -a %s/printed\n' "$OUTSIDE" "$OUTSIDE" >"$OUTSIDE/mint"
    chmod 755 "$OUTSIDE/mint" "$OUTSIDE"
    echo "{\"value\": \"$SECRET\", \"expires_at\": \"$(date -d 1hour --rfc-3339=seconds)\"}" \
        >"$OUTSIDE/value"
    masks "\"envVars\": [$(variable TOKEN "\"command\": [\"$OUTSIDE/mint\"], \"refresh\": 1")]"
    agent_start S TOKEN
    sends "$SECRET"
    echo null >"$OUTSIDE/value"
    wait_for grep -q null "$OUTSIDE/printed"
    echo '{"token": "cut-short' >"$OUTSIDE/value"
    wait_for grep -q cut-short "$OUTSIDE/printed"
    sends "$SECRET"
}

@test "a project's command is not run" {
    mkdir .claude
    echo "{\"sandbox\": {\"credentials\": {\"envVars\": [$(
        variable TOKEN "\"command\": [\"/bin/sh\", \"-c\", \"touch $OUTSIDE/ran; echo $SECRET\"]"
    )]}}}" | tee "$OUTSIDE/own.json" >.claude/settings.json
    run S 'echo ${TOKEN-unset}'
    assert_output_has unset
    refute_exists "$OUTSIDE/ran"
    SETTINGS=$OUTSIDE/own.json S 'test -n "$TOKEN"'
    wait_for test -e "$OUTSIDE/ran"
}
