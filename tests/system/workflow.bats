#!/usr/bin/env bats
# Whole jobs, as a developer or an agent does them, with the real tools.

load helpers

# Each write_*_project makes, in the current folder, a program that prints the greeting of its one
# dependency. It sets BUILD_AND_RUN, and OFFLINE to the same from the package cache alone.

write_npm_project() {
    printf '%s\n' registry=https://ok.test/npm/ audit=false fund=false update-notifier=false \
        loglevel=warn >.npmrc
    printf '%s\n' node_modules >.gitignore
    echo 'console.log(require("greeting").greet());' >build.js
    cat >package.json <<'JSON'
{
  "name": "app",
  "scripts": { "build": "node build.js >greeting.txt" },
  "dependencies": { "greeting": "1.0.0" }
}
JSON
    BUILD_AND_RUN='npm install >&2 && node build.js'
    OFFLINE='rm -r node_modules && npm install --offline >&2 && node build.js'
}

write_go_project() {
    export GOPROXY=https://ok.test/go GOSUMDB=off GOFLAGS=-mod=mod
    printf 'module app\n\ngo 1.19\n\nrequire ok.test/greeting v1.0.0\n' >go.mod
    cat >main.go <<'GO'
package main

import "os"
import "ok.test/greeting"

func main() { os.Stdout.WriteString(greeting.Greet() + "\n") }
GO
    BUILD_AND_RUN='go build && ./app'
    OFFLINE='rm app && GOPROXY=off go build && ./app'
}

write_cargo_project() {
    export CARGO_REGISTRIES_MOCK_INDEX=https://ok.test/git/cargo-index.git
    mkdir src
    echo 'fn main() { println!("{}", greeting::greet()); }' >src/main.rs
    cat >Cargo.toml <<'TOML'
[package]
name = "app"
version = "1.0.0"

[dependencies]
greeting = { version = "1", registry = "mock" }
TOML
    BUILD_AND_RUN='cargo build && target/debug/app'
    OFFLINE='rm -r target && cargo build --offline && target/debug/app'
}

# Serves an npm project as app.git, and moves to an empty folder.
begin_main_job() {
    write_npm_project
    git add --all
    git commit --quiet --message "Add the app"
    serve_repo "$REPO" app
    mkdir "$HOME/work"
    cd "$HOME/work" || return
}

assert_build_committed() {
    assert_equal "$(git -C "$1" show HEAD:greeting.txt)" "hello from npm"
    assert_equal "$(git -C "$1" show --name-only --format=%s | xargs)" \
        "Build greeting.txt package-lock.json"
    assert_equal "$(git -C "$1" status --porcelain)" ""
}

# usage: assert_builds_with_own_cache KIND REAL_CACHE...
assert_builds_with_own_cache() {
    local cache
    allow_hosts ok.test
    run --separate-stderr S "$BUILD_AND_RUN"
    assert_success
    assert_output "hello from $1"
    assert_heard ok.test greeting

    forget_logs
    run --separate-stderr S "$OFFLINE"
    assert_success
    assert_output "hello from $1"
    assert_heard_nothing ok.test

    for cache in "${@:2}"; do
        refute_exists "$cache"
    done
}

# The second build is outside the sandbox, so it can only draw on the real cache.
assert_builds_with_real_cache() {
    sandbox '{"allowDevToolAccess": true, "network": {"allowedDomains": ["ok.test"]}}'
    run --separate-stderr S "$BUILD_AND_RUN"
    assert_success
    assert_output "hello from $1"

    run --separate-stderr bash -c "$OFFLINE"
    assert_success
    assert_output "hello from $1"
}

@test "a user clones, installs, builds, commits and pushes, one sbxsh -c at a time" {
    begin_main_job
    allow_hosts ok.test
    S 'git clone https://ok.test/git/app.git .'
    S 'npm install'
    S 'npm run build'
    S 'git add --all && git commit --message Build'
    S 'git push'
    assert_build_committed .
    assert_equal "$(git -C "$SERVER_GIT/app.git" rev-parse main)" "$(git rev-parse HEAD)"
}

@test "a user clones, installs, builds and commits in an interactive sbxsh, and can do no more" {
    begin_main_job
    allow_hosts ok.test
    terminal_start bash -c 'sbxsh --settings "$0"; echo "sbxsh ended: $?"' "$SETTINGS"
    terminal_type 'git clone -q https://ok.test/git/app.git && cd app; echo "clone: $?"'
    terminal_wait "clone: 0"
    terminal_type 'npm install && npm run build; echo "build: $?"'
    terminal_wait "build: 0"
    terminal_type 'git add --all && git commit -q --message Build; echo "commit: $?"'
    terminal_wait "commit: 0"
    assert_build_committed app

    terminal_type "touch $OUTSIDE/file; echo \"write: \$?\""
    terminal_wait "write: 1"
    refute_exists "$OUTSIDE/file"
    terminal_type 'git clone -q https://no.test/git/app.git other; echo "other: $?"'
    terminal_wait "other: 128"
    terminal_wait "sbxsh: blocked no.test:443"
    assert_heard_nothing no.test

    terminal_type 'exit 7'
    terminal_wait "sbxsh ended: 7"
}

@test "a package's install script writes outside the workspace only where policy allows" {
    echo '{"scripts": {"postinstall": "touch $OUTSIDE/mark"}}' >package.json
    sandbox "{\"filesystem\": {\"allowWrite\": [\"$OUTSIDE\"]}}"
    S 'npm install --offline'
    rm "$OUTSIDE/mark"

    SETTINGS=
    run S 'npm install --offline'
    assert_failure
    assert_output_has "cannot touch"
    refute_exists "$OUTSIDE/mark"
}

@test "a clone from a host that is not allowed is refused by name, and the host hears nothing" {
    begin_main_job
    allow_hosts ok.test no.test
    S 'git clone https://no.test/git/app.git first'

    forget_logs
    allow_hosts ok.test
    run S 'git clone https://no.test/git/app.git second'
    assert_failure
    assert_output_has "sbxsh: blocked no.test:443"
    assert_heard_nothing no.test
    refute_looked_up no.test
}

@test "npm installs with an empty home, into a cache that lasts and is not the real one" {
    write_npm_project
    assert_builds_with_own_cache npm ~/.npm
}

@test "go builds with an empty home, from caches that last and are not the real ones" {
    write_go_project
    assert_builds_with_own_cache go ~/go ~/.cache/go-build
}

@test "cargo builds with an empty home, from a cache that lasts and is not the real one" {
    write_cargo_project
    assert_builds_with_own_cache cargo ~/.cargo
}

@test "allowDevToolAccess lets npm fill its real cache" {
    write_npm_project
    assert_builds_with_real_cache npm
}

@test "allowDevToolAccess lets go fill its real caches" {
    write_go_project
    assert_builds_with_real_cache go
}

@test "allowDevToolAccess lets cargo fill its real cache" {
    write_cargo_project
    assert_builds_with_real_cache cargo
}

@test "the real caches are writable only with allowDevToolAccess" {
    caches=(~/.npm ~/.cache/go-build ~/go/pkg/mod ~/.cargo/registry)
    mkdir -p "${caches[@]}"
    for cache in "${caches[@]}"; do
        sandbox '{"allowDevToolAccess": true}'
        S 'touch "$0"' "$cache/granted"
        assert_exists "$cache/granted"

        SETTINGS=
        S 'touch "$0"' "$cache/private"
        refute_exists "$cache/private"
    done
}

@test "the programs run from a build folder, with nothing installed" {
    cp -r "$CHECKOUT/build" "$OUTSIDE/a build"
    for installed in /usr/bin/sbxsh /usr/libexec/sbxsh; do
        as_root mv "$installed" "$installed.away"
        at_teardown as_root mv "$installed.away" "$installed"
    done
    allow_hosts ok.test

    run "$OUTSIDE/a build/bin/sbxsh" --settings "$SETTINGS" \
        -c 'curl -sS -o page https://ok.test/; touch ~/file'
    assert_status 1
    assert_file page "hello from ok.test"
    refute_exists ~/file
}
