#!/usr/bin/env bats
# Real tools, whose stores are hidden or whose settings show without their logins.

load helpers
load files/helpers
load masks/helpers

setup() {
    common_setup
    draw_secret
}

# usage: save PATH TEXT. The path starts from the home.
save() {
    install -Dm600 /dev/stdin "$HOME/$1" <<<"$2"
}

@test "gh works with a masked token beside its hidden store" {
    save .config/gh/hosts.yml $'github.com:\n    user: me\n    oauth_token: stored'
    save .config/gh/config.yml $'git_protocol: https\nversion: "1"'
    sandbox '{"network": {"allowedDomains": ["api.github.com"], "tlsTerminate": {}}, "credentials":
        {"envVars": [{"name": "GH_TOKEN", "mode": "mask", "injectHosts": ["api.github.com"]}]}}'
    GH_TOKEN=$SECRET run S 'gh api private/ && cat ~/.config/gh/hosts.yml'
    assert_success
    refute_output_has stored
    assert_heard api.github.com "login=token $SECRET"
}

@test "aws, npm, git, curl, cargo and pip send a masked token, beside their hidden stores" {
    save .aws/credentials $'[default]\naws_access_key_id = stored\naws_secret_access_key = stored'
    save .npmrc '//inj.test/:_authToken=stored'
    save .netrc 'machine inj.test login me password stored'
    save .git-credentials 'https://me:stored@inj.test'
    save .cargo/credentials.toml $'[registry]\ntoken = "stored"'
    git config --global credential.helper store
    export TOKEN=$SECRET AWS_ACCESS_KEY_ID=$SECRET AWS_SECRET_ACCESS_KEY=signing-key-1
    export URL=https://inj.test/private/ AWS_MAX_ATTEMPTS=1
    masks "\"envVars\": [$(variable TOKEN), $(variable AWS_ACCESS_KEY_ID),
        $(variable AWS_SECRET_ACCESS_KEY)]"
    for command in 'aws --region test --endpoint-url $URL s3 ls' \
        'npm view --registry ${URL}npm/ --//inj.test/:_authToken=$TOKEN greeting' \
        'git ls-remote "https://x:$TOKEN@inj.test/private/git/none.git"' \
        'curl --netrc-optional -H "Authorization: $TOKEN" $URL' \
        'cargo search --index "https://x:$TOKEN@inj.test/private/git/cargo-index.git" greeting' \
        'pip download --retries 0 -i "https://x:$TOKEN@inj.test/private/simple" none'; do
        forget_logs
        run S "$command"
        assert_heard inj.test "$SECRET" || fail "$command" "$output"
    done
}

@test "a hidden store reads as a private, empty document of its format" {
    save .pgpass "*:*:*:*:$SECRET"
    save .config/containers/auth.json "{\"auths\": \"$SECRET\"}"
    save .m2/settings.xml "<settings>$SECRET</settings>"
    assert_equal "$(S 'cd; cat .pgpass .config/containers/auth.json .m2/settings.xml')" $'{}\n<settings/>'
    run S 'psql -h 127.0.0.1 -p 1'
    assert_output_has "Connection refused"
    refute_output_has WARNING
    run S 'echo more >>~/.pgpass'
    assert_ran_and_failed
}

@test "a masked file is as private as the real one, which Python's netrc asks for" {
    save .netrc "machine inj.test login me password $SECRET"
    masks "\"files\": [$(file "$HOME/.netrc" '"extract": "password (\\S+)"')]"
    assert_placeholder "$(S 'python3 -c "import netrc; print(netrc.netrc().hosts[\"inj.test\"][2])"')"
}

@test "a repository's settings give no login, git works, and the real ones stay as they are" {
    echo hidden >tracked && git add tracked && git commit -qm Tracked
    git remote add up "https://me:$SECRET@ok.test/up"
    git config http.https://ok.test/.extraHeader "AUTHORIZATION: basic $SECRET"
    git config transcrypt.password kept
    git config -f "$OUTSIDE/included" http.extraHeader "Authorization: Bearer $SECRET"
    git config "includeIf.gitdir:$REPO/.git.path" "$OUTSIDE/included"
    git worktree add -q "$OUTSIDE/linked"
    before=$(<.git/config)
    files '{"denyRead": ["./tracked"]}'
    for folder in "$OUTSIDE/linked" "$REPO"; do
        cd "$folder"
        run S 'git config -l; cat "$0/.git/config"' "$REPO"
        assert_output_has remote.up.url=https://ok.test/up
        assert_output_has transcrypt.password=kept
        refute_output_has "$SECRET"
        S 'touch new && env -u GIT_CONFIG_COUNT git add -A && git commit -qm New'
        assert_equal "$(git show --name-only --format=)" new
        run S 'git config user.name Plain'
        assert_ran_and_failed
        assert_output_has "a read-only copy without its logins"
    done
    assert_file .git/config "$before"
    run S 'git fetch -q up'
    assert_output_has "git inside lacks the login in $REPO/.git/config"
    files "{\"allowRead\": [\"$REPO/.git/config\"]}"
    assert_equal "$(S 'git remote get-url up')" "https://me:$SECRET@ok.test/up"
}

@test "a change to a repository's settings, inside or outside, keeps their login" {
    git remote add up "https://$SECRET@ok.test/up"
    keep_session
    git config my.name outside
    assert_equal "$(S 'git config my.name; git remote get-url up')" $'outside\nhttps://ok.test/up'
    files '{"allowGitConfig": true}'
    S 'git config my.name inside'
    assert_equal "$(git config my.name && git remote get-url up)" $'inside\n'"https://$SECRET@ok.test/up"
}

@test "a clone that was made with a masked token fetches in the next command" {
    serve_repo "$REPO" app
    export TOKEN=$SECRET
    masks "\"envVars\": [$(variable TOKEN)]"
    keep_session
    S 'git clone -q "https://x:$TOKEN@inj.test/private/git/app.git" clone'
    S 'git -C clone fetch -q'
}
