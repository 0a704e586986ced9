#!/usr/bin/env bats
# Real clients that hold only placeholders: their trust in the proxy, auth.git and auth.gh.

load helpers
load masks/helpers

setup() {
    common_setup
    draw_secret
}

logins() {
    sandbox "{\"auth\": {$1}, \"network\":
        {\"allowedDomains\": [\"ok.test\", \"inj.test\", \"github.com\", \"api.github.com\"]}}"
}

# Only an intercepted request can carry the secret, so each client must have trusted the proxy.
client() {
    forget_logs
    run S "$1"
    assert_heard inj.test "$SECRET" || fail "$1" "$output"
}

@test "curl, wget, git, Python, node, Go, cargo, AWS and Java trust the proxy, inside only" {
    export TOKEN=$SECRET URL=https://inj.test/private/
    export AWS_ACCESS_KEY_ID=$SECRET AWS_SECRET_ACCESS_KEY=signing-key-1 AWS_MAX_ATTEMPTS=1
    masks "\"envVars\": [$(variable TOKEN), $(variable AWS_ACCESS_KEY_ID),
        $(variable AWS_SECRET_ACCESS_KEY)]"
    before=$(cksum </etc/ssl/certs/ca-certificates.crt)
    cp "$CHECKOUT/tests/system/masks/Get.java" .
    client 'env -i curl -x $HTTPS_PROXY -u "x:$TOKEN" $URL'
    client 'git ls-remote "https://x:$TOKEN@inj.test/private/git/none.git"'
    client 'python3 -c "import os, urllib.request as r; e = os.environ
r.urlopen(r.Request(e[\"URL\"], headers={\"Authorization\": e[\"TOKEN\"]}))"'
    client 'npm view --registry ${URL}npm/ --//inj.test/:_authToken=$TOKEN greeting'
    client 'wget --header "Authorization: $TOKEN" $URL'
    client 'aws --region test --endpoint-url $URL s3 ls'
    client 'GOPROXY="https://x:$TOKEN@inj.test/private/go" go list -m ok.test/greeting@latest'
    client 'java -XX:TieredStopAtLevel=1 Get.java'
    client 'cargo search --index "https://x:$TOKEN@inj.test/private/git/cargo-index.git" greeting'
    assert_equal "$(cksum </etc/ssl/certs/ca-certificates.crt)" "$before"
}

@test "the bundle holds the caller's own roots too, and nothing else of their file" {
    openssl req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=Corporate \
        -keyout - -out - >"$OUTSIDE/both.pem" 2>/dev/null
    masks ""
    run env NODE_EXTRA_CA_CERTS="$OUTSIDE/both.pem" sbxsh --settings "$SETTINGS" -c \
        'cat "$AWS_CA_BUNDLE"'
    assert_output_has "$(openssl x509 -in "$OUTSIDE/both.pem")"
    assert_output_has "$(<"$TEST_CA")"
    refute_output_has "PRIVATE KEY"
}

@test "the user's own authority signs, and its key cannot be read inside" {
    export TOKEN=$SECRET
    openssl req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=Mine \
        -keyout "$OUTSIDE/ca.key" -out "$OUTSIDE/ca.crt" 2>/dev/null
    sandbox "{\"credentials\": {\"envVars\": [$(variable TOKEN)]}, \"network\": {
        \"allowedDomains\": [\"inj.test\"],
        \"tlsTerminate\": {\"caCertPath\": \"$OUTSIDE/ca.crt\", \"caKeyPath\": \"$OUTSIDE/ca.key\"}}}"
    client "curl --cacert $OUTSIDE/ca.crt -u x:\$TOKEN https://inj.test/private/; cat $OUTSIDE/ca.key"
    refute_output_has "PRIVATE KEY"
    echo damaged >"$OUTSIDE/ca.key"
    run S 'echo ran'
    assert_status 125
    assert_output_has ca.key
}

@test "auth.git clones and pushes with a stored login, also by an ssh remote" {
    serve_repo "$REPO" app
    git config --global credential.helper store
    echo "https://me:$SECRET%2F@inj.test" >"$HOME/.git-credentials"
    export GIT_TERMINAL_PROMPT=0
    logins '"git": false'
    run S 'git clone --quiet https://inj.test/private/git/app.git'
    assert_output_has "could not read Username"
    logins '"git": true'
    run S 'git clone --quiet git@inj.test:private/git/app.git && cd app &&
        git commit --quiet --allow-empty --message Pushed && git push --quiet &&
        git credential fill <<<url=https://inj.test; env; cat ~/.git-credentials'
    assert_output_has password=fake_value_
    refute_output_has "$SECRET"
    assert_heard inj.test "login=Basic me:$SECRET/"
    assert_equal "$(git -C "$SERVER_GIT/app.git" log -1 --format=%s)" Pushed
    assert_file "$HOME/.git-credentials" "https://me:$SECRET%2F@inj.test"
}

@test "a git login goes only to its own host and path" {
    echo "https://me:$SECRET@inj.test/private/headers" >"$HOME/.git-credentials"
    logins '"git": true'
    run S 'key=$(git credential fill <<<url=https://inj.test/private/headers | sed -n s/^password=//p)
        for url in inj.test/private/{headers,upload} ok.test/private/headers; do
            curl -s -o /dev/null -w "%{http_code} " -u "me:$key" "https://$url"; done'
    assert_output "200 401 401 "
}

@test "auth.git asks the user's helper about the remotes, and never runs the repository's" {
    serve_repo "$REPO" app
    git config --global credential.helper "!f() { echo username=me; echo password=\$(cat ~/.ssh/x); }; f"
    install -D /dev/stdin "$HOME/.ssh/x" <<<"$SECRET"
    git remote add origin https://inj.test/private/git/app.git
    git config credential.helper "!touch $OUTSIDE/ran"
    logins '"git": true'
    S 'git fetch --quiet'
    assert_heard inj.test "login=Basic me:$SECRET"
    refute_exists "$OUTSIDE/ran"
}

@test "a helper's answer for one caller is not kept for a caller with another keyring" {
    git config --global credential.helper "!f() { echo username=me; echo password=key-of-\$USER; }; f"
    git remote add origin https://inj.test/private/git/app.git
    serve_repo "$REPO" app
    logins '"git": true'
    sleep 0.1 # A plan is not kept while its files are this new.
    for name in first-caller second-caller; do
        USER=$name run S 'git fetch --quiet'
        assert_heard inj.test "login=Basic me:key-of-$name"
    done
}

@test "auth.gh calls the API with a stored token or a variable, which no other host gets" {
    install -D /dev/stdin "$HOME/.config/gh/hosts.yml" \
        <<<$'github.com:\n    user: me\n    oauth_token: '"$SECRET"
    logins '"gh": false'
    run S 'gh api private/'
    assert_ran_and_failed
    logins '"gh": true'
    run S 'gh api private/; gh auth token; curl -su "x:$GH_TOKEN" https://inj.test/private/;
        cat ~/.config/gh/hosts.yml'
    assert_output_has "hello from api.github.com"
    refute_output_has "$SECRET"
    assert_heard api.github.com "login=token $SECRET"
    assert_heard inj.test "login=Basic x:fake_value_"

    serve_repo "$REPO" app
    logins '"gh": true, "git": true'
    GITHUB_TOKEN=other-$SECRET S 'git ls-remote ssh://git@github.com/private/git/app.git'
    assert_heard github.com "login=Basic x-access-token:other-$SECRET"
}
