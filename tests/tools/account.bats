#!/usr/bin/env bats
# A new login account, over ssh, with no help from an admin but an allowed host.

load helpers

setup_file() {
    provide chromium pipx
    managed_host
}

setup() {
    managed_setup
    managed_policy policy.d/hosts.conf <<<'sandbox = { network = { allowedDomains = [ "ok.test" ]; }; };'
    as_root rm -rf /home/agent/.local
}

# Only what sbxsh keeps, and what the account came with, is in the real home.
assert_real_home_untouched() {
    assert_equal "$(as_root ls -A /home/agent/.local)" state
    assert_equal "$(as_root ls -A -I .local -I .ssh -I work /home/agent)" "$(ls -A /etc/skel)"
}

@test "an agent's first day: identity, clone, tools, build, a browser test, commit and push" {
    printf '%s\n' node_modules >.gitignore
    echo '{"scripts": {"build": "node build.js >index.html"}, "dependencies": {"greeting": "1.0.0"}}' >package.json
    echo "console.log(\`$PAGE<p>\${require('greeting').greet()}\`)" >build.js
    git add --all
    git commit --quiet --message "Add the app"
    serve_repo "$REPO" app

    H 'git config --global user.name Agent && git config --global user.email agent@ok.test'
    H 'cd work && git clone https://ok.test/git/app.git'
    H "npm config set registry https://ok.test/npm/ cafile $TEST_CA audit false"
    H "npm install --global --prefix ~/.local greeter && pipx install $WHEEL"
    end_sessions
    assert_equal "$(H 'greet-npm; greet' | xargs)" "hello from npm hello from pip"
    H 'cd work/app && npm install && npm run build'
    H 'cd work/app; nohup python3 -m http.server 8000 >/dev/null 2>&1 &'
    wait_for H curl -sfo /dev/null localhost:8000
    assert_has "$(H "$BROWSER http://localhost:8000/")" "sum 3"
    H 'cd work/app && git switch -c built && git add --all && git commit -m Build && git push -u origin built'
    assert_equal "$(git -C "$SERVER_GIT/app.git" log -1 --format='%an %s' built)" "Agent Build"
    assert_real_home_untouched
}

@test "pip --user, uvx and micromamba work, and last" {
    H "pip install --user --break-system-packages $WHEEL"
    assert_equal "$(H "SSL_CERT_FILE=$TEST_CA uvx --from $WHEEL greet")" "hello from pip"
    H "micromamba create --yes --name tool --ssl-verify $TEST_CA --override-channels --channel https://ok.test/conda greeter"
    end_sessions
    assert_equal "$(H 'greet; micromamba run --name tool greet' | xargs)" "hello from pip hello from conda"
    assert_real_home_untouched
}

@test "what go and cargo install runs by its name" {
    H 'go env -w GOPROXY=https://ok.test/go GOSUMDB=off && go install ok.test/greeter@v1.0.0'
    H 'cargo new --quiet /tmp/hello && cargo install --offline --path /tmp/hello'
    end_sessions
    assert_equal "$(H 'greeter 2>&1; hello' | xargs)" "hello from go Hello, world!"
    assert_real_home_untouched
}

@test "Chromium runs in both headless modes, and /var/tmp is writable" {
    H "cat >page.html && mktemp -p /var/tmp" <<<"$PAGE"
    assert_has "$(H "$BROWSER page.html")" "sum 3"
    assert_has "$(H "${BROWSER/headless/headless=new} page.html")" "sum 3"
}
