#!/usr/bin/env bats
# Masked variables and files, standalone.
# shellcheck disable=SC2088 # "~" is expanded inside the sandbox.

load helpers
load masks/helpers

setup() {
    common_setup
    draw_secret
    export TOKEN=$SECRET
}

@test "a masked variable is a placeholder, which only its hosts get as the secret" {
    masks "\"envVars\": [$(variable TOKEN), $(variable UNSET)]"
    assert_placeholder "$(S 'echo "$TOKEN"')"
    assert_equal "$(S 'echo "${UNSET-unset}"')" unset
    assert_equal "$(S "$SEND https://inj.test/private/; $SEND https://ok.test/private/")" "200 401 "
    assert_heard inj.test "login=Bearer $SECRET"
    assert_heard ok.test "login=Bearer fake_value_"
}

@test "a placeholder holds for its session, through a restart of the proxy, and for no other" {
    masks "\"envVars\": [$(variable TOKEN)]"
    mkfifo go
    background S "echo \$TOKEN >first; read <go; $SEND https://inj.test/private/ >code"
    wait_for test -s first
    proxy=$(pgrep -nx sbxproxy)
    kill -KILL "$proxy"
    wait_for gone "$proxy"
    echo >go
    wait "$PID"
    assert_file code "200 "
    mkdir "$HOME/other" && cd "$HOME/other"
    assert_equal "$(S "TOKEN=$(<"$REPO/first"); $SEND https://inj.test/private/")" "401 "
}

@test "nothing that can be read inside holds the secret, though much does with masking off" {
    echo "machine inj.test login me password $SECRET" >"$HOME/.netrc"
    echo "KEY=$SECRET" >.env
    search="$SEND https://inj.test/private/; curl -sn https://inj.test/private/headers >/tmp/echo;
        $(search_command); :"
    masks '"defaults": false'
    run S "$search"
    for place in "200 " "$HOME/.netrc" "$REPO/.env" /tmp/echo /environ /mem; do
        assert_output_has "$place"
    done
    masks "\"defaults\": false, \"envVars\": [$(variable TOKEN)], \"files\": [
        $(file '~/.netrc' '"extract": "password (\\S+)"'), $(file "$REPO/.env" '"extract": "=(.+)"')]"
    forget_logs
    run S "$search"
    assert_output "200 "
    assert_heard inj.test "login=Basic me:$SECRET"
}

@test "outside too, no argument or /proc file of sbxsh or its proxy shows a masked file's secret" {
    unset TOKEN
    echo "$SECRET" >"$HOME/token"
    masks "\"files\": [$(file '~/token')]"
    background S 'touch started; sleep 60'
    wait_for test -e started
    for pid in "$PID" "$(pgrep -nx sbxsh-session)" "$(pgrep -nx sbxsh-init)" "$(pgrep -nx sbxproxy)"; do
        not as_root grep -q "$SECRET" "/proc/$pid/cmdline" "/proc/$pid/environ"
        # That is how the kernel marks a process that dumps no core.
        assert_equal "$(stat -c %U "/proc/$pid/mem")" root
    done
}

@test "without tlsTerminate a server gets the placeholder, and a warning says why" {
    sandbox "{\"network\": {\"allowedDomains\": [\"inj.test\"]},
        \"credentials\": {\"envVars\": [$(variable TOKEN)]}}"
    run S "$SEND https://inj.test/private/"
    assert_output_has "TLS termination is unavailable"
    assert_heard inj.test "login=Bearer fake_value_"
    refute_heard inj.test "$SECRET"
}

@test "plain HTTP gets the secret only with allowPlaintextInject" {
    masks "\"envVars\": [$(variable TOKEN)], \"allowPlaintextInject\": true"
    assert_equal "$(S "$SEND http://inj.test/private/")" "200 "
    masks "\"envVars\": [$(variable TOKEN)]"
    assert_equal "$(S "$SEND http://inj.test/private/")" "401 "
}

@test "with no injectHosts every allowed host gets it, and headers limits where" {
    masks '"envVars": [{"name": "TOKEN", "mode": "mask"}]'
    S "$SEND -H \"X-Api-Key: \$TOKEN\" https://ok.test/private/"
    assert_heard ok.test "login=Bearer $SECRET key=$SECRET"
    masks "\"envVars\": [$(variable TOKEN '"headers": ["X-Other"]')]"
    S "$SEND -H \"X-Api-Key: \$TOKEN\" https://inj.test/private/"
    assert_heard inj.test "login=Bearer $SECRET key=fake_value_"
}

@test "Copilot's entries need no tlsTerminate, and are never swapped in a body" {
    upload='printf %s "$TOKEN" | curl -s --data-binary @- https://inj.test/upload'
    masks "\"envVars\": [$(variable TOKEN)]"
    assert_equal "$(S "$upload")" "${#SECRET} $(printf %s "$SECRET" | sha256sum | cut -c -64)"
    sandbox '{"network": {"allowedDomains": ["inj.test"]},
        "credentials": {"envVars": {"TOKEN": {"injectHosts": ["inj.test"]}}}}'
    assert_equal "$(S "$SEND https://inj.test/private/; $upload | cut -d ' ' -f 1")" "200 47"
}

@test "extract leaves a URL usable, and a JWT still decodes" {
    export URL=https://me:$SECRET@inj.test/private/
    TOKEN=$(printf '{"alg":"RS256"}' | basenc --base64url).$(
        printf '{"org":"acme","key":"%s"}' "$SECRET" | basenc -w 0 --base64url | tr -d =).sesame
    masks "\"envVars\": [$(variable URL '"extract": "://[^:]+:([^@]+)@"'),
        $(variable TOKEN '"decode": "jwt", "maskClaims": ["key"]')]"
    run S 'curl -fsS "$URL" && echo "$URL" && echo "$TOKEN" | jq -Rc "split(\".\")[1] | @base64d | fromjson"'
    assert_output_has "https://me:fake_value_"
    assert_output_has '{"org":"acme","key":"fake_value_'
    S "$SEND https://inj.test/private/"
    assert_heard inj.test "login=Basic me:$SECRET"
    assert_heard inj.test "login=Bearer $TOKEN"
}

@test "onExtractNoMatch denies by default, and can warn or refuse to run" {
    echo "$SECRET" >"$HOME/token"
    try() {
        local fields="\"extract\": \"key=(.+)\"${1:+, \"onExtractNoMatch\": \"$1\"}"
        masks "\"envVars\": [$(variable TOKEN "$fields")], \"files\": [$(file '~/token' "$fields")]"
        run S 'echo "variable:$TOKEN file:$(cat ~/token)"'
        assert_output_has "its extract pattern matches nothing"
    }
    try warn
    assert_output_has "variable:$SECRET file:$SECRET"
    try
    assert_output_has "variable: file:"
    refute_output_has "$SECRET"
    try error
    assert_status 126
    refute_output_has variable:
}

@test "a masked file in a hidden folder shows alone, and cannot be changed" {
    mkdir "$HOME/.aws"
    printf '[default]\r\nkey = %s\r\n# was %s\r\n' "$SECRET" "$SECRET" >"$HOME/.aws/credentials"
    echo "$SECRET" >"$HOME/.aws/other"
    masks "\"files\": [$(file '~/.aws/credentials' '"extract": "key = (.+)", "maskDuplicates": true')]"
    run S 'ls ~/.aws; sed "s/fake_value_[0-9a-f-]*/X/" ~/.aws/credentials'
    assert_output $'credentials\n[default]\r\nkey = X\r\n# was X\r'
    not S 'echo more >>~/.aws/credentials'
}

@test "git neither sees nor commits the placeholder in a tracked file" {
    echo "KEY=$SECRET" >.env
    git add .env && git commit --quiet --message "Add settings"
    masks "\"files\": [$(file "$REPO/.env" '"extract": "=(.+)"')]"
    assert_has "$(S 'cat .env')" KEY=fake_value_
    S 'echo more >>README.md && git add -A && git commit --quiet --message More'
    assert_equal "$(git show --format= --name-only)" README.md
    assert_file .env "KEY=$SECRET"
}

@test "a masked file stays masked when the host replaces it, and with filesystem.disabled" {
    echo "$SECRET" >"$HOME/token"
    masks "\"files\": [$(file '~/token')]" '"filesystem": {"disabled": true}'
    assert_placeholder "$(S 'cat ~/token')"
    masks "\"files\": [$(file '~/token')]"
    mkfifo go
    background S 'touch started; read <go; cat ~/token >early; until grep fake_ ~/token >late; do :; done'
    wait_for test -e started
    echo "new-$SECRET" >"$HOME/new" && mv "$HOME/new" "$HOME/token"
    echo >go
    wait_for test -s late
    not grep "$SECRET" early
}

@test "a folder, a wildcard, a large or binary file, a planted link and a bad pattern are denied" {
    mkdir "$HOME/folder"
    for name in folder/key a.key target pattern; do echo "$SECRET a" >"$HOME/$name"; done
    printf '%s\xff' "$SECRET" >"$HOME/binary"
    (echo "$SECRET" && head -c 8M /dev/zero | tr '\0' a) >"$HOME/large"
    ln -s "$HOME/target" link
    read_all='head -c 99 ~/{folder/key,a.key,large,binary,pattern} link'
    assert_equal "$(S "$read_all" | grep -ac "$SECRET")" 6
    little='"extract": " (a)"'
    masks "\"files\": [$(file '~/folder/key' "$little"), $(file '~/a.key' "$little"),
        $(file '~/folder'), $(file '~/*.key'), $(file '~/large'), $(file '~/binary'),
        $(file "$REPO/link" "$little"), $(file '~/pattern' '"extract": "(["')]"
    run S "$read_all"
    refute_output_has "$SECRET"
    for cause in "is a folder" "has a wildcard" "over 8 MiB" "not UTF-8" "made the link" invalid; do
        assert_output_has "$cause"
    done
}

@test "a file that is named like a mask's wildcard uncovers none of its matches" {
    echo "$SECRET" | tee a.key >'b[1]'
    assert_equal "$(S 'cat a.key')" "$SECRET"
    masks "\"files\": [$(file "$REPO/b[1]")]"
    run S 'cat "b[1]"'
    assert_placeholder "$output"
    masks "\"files\": [$(file "$REPO/*.key")]"
    S 'echo decoy >"*.key"'
    end_sessions
    run S 'cat a.key'
    refute_output_has "$SECRET"
    assert_output_has "has a wildcard"
}

@test "a link in the place of a masked file cannot lock all later commands out" {
    masks "\"files\": [$(file "$REPO/token"), $(file "$REPO/*.key")]"
    ln -s /usr/bin token && ln -s .. a.key
    run S 'rm token a.key'
    assert_success
    assert_output_has "is not followed through the link $REPO/token"
    assert_output_has "is not followed through the link $REPO/a.key"
}

@test "deny beats mask, and a lower scope cannot weaken a file's mask by another name" {
    echo "$SECRET a" >"$HOME/token"
    ln -s token "$HOME/alias"
    masks "\"envVars\": [$(variable TOKEN), {\"name\": \"TOKEN\", \"mode\": \"deny\"}],
        \"files\": [$(file '~/token')]" '"filesystem": {"denyRead": ["~/alias"]}'
    run S 'echo "${TOKEN-unset}"; cat ~/token 2>/dev/null || true'
    assert_output unset
    masks "\"files\": [$(file '~/token')]"
    install -D /dev/stdin "$HOME/.claude/settings.json" \
        <<<"{\"sandbox\": {\"credentials\": {\"files\": [$(file '~/alias' '"extract": " (a)"')]}}}"
    assert_placeholder "$(S 'cat ~/token')"
}

@test "where the home is hidden, a masked file still shows, unless it is denied" {
    echo "$SECRET" | tee "$HOME/token" >"$HOME/denied"
    masks "\"files\": [$(file '~/token'), $(file '~/denied')]" '"filesystem": {"denyRead": ["~/denied"]}'
    SETTINGS='{"permissions": {"blockReadsOutsideWorkingDirectories": true}, '${SETTINGS:1}
    run --separate-stderr S "cat ~/denied; TOKEN=\$(cat ~/token); $SEND https://inj.test/private/"
    assert_output "200 "
}

@test "a project's file can neither mask nor send a secret elsewhere" {
    export OTHER=plain
    masks "\"envVars\": [$(variable TOKEN)]"
    install -D /dev/stdin .claude/settings.json <<<'{"sandbox": {"credentials": {
        "allowPlaintextInject": true, "envVars": [{"name": "OTHER", "mode": "mask"},
        {"name": "TOKEN", "mode": "mask", "injectHosts": ["ok.test"]}]}}}'
    run --separate-stderr S "for url in https://{inj,ok}.test http://inj.test; do
        $SEND \$url/private/; done; echo \$OTHER"
    assert_output "200 401 401 plain"
}

@test "scrub mode removes what looks secret, and keeps a registry's URL without its login" {
    export MY_PASSWORD=$SECRET PIP_INDEX_URL=https://me:$SECRET@ok.test/simple
    export GOOGLE_CLOUD_PROJECT=$SECRET
    sandbox '{"credentials": {"defaults": false}}'
    assert_equal "$(S 'env' | grep -c "$SECRET")" 4
    CLAUDE_CODE_SUBPROCESS_ENV_SCRUB=1 run S env
    refute_output_has "$SECRET"
    assert_output_has PIP_INDEX_URL=https://ok.test/simple
}
