#!/usr/bin/env bats
# A person's home, with what real tools have put there outside.

load helpers

setup_file() {
    provide chromium pre-commit maven gradle
}

setup() {
    common_setup
    allow_hosts ok.test
}

fingerprint() {
    find "$@" -type f -exec cksum {} + | sort
}

@test "Chromium runs, with a profile of the sandbox's own" {
    echo "$PAGE" >page.html
    assert_has "$(S "$BROWSER page.html")" "sum 3"
    refute_exists ~/.config
}

@test "uvx works" {
    assert_equal "$(S "SSL_CERT_FILE=$TEST_CA uvx --from $WHEEL greet")" "hello from pip"
    refute_exists ~/.cache/uv
}

@test "Go modules that were installed outside are used, and not changed" {
    export GOPROXY=https://ok.test/go GOSUMDB=off GOFLAGS=-mod=mod
    printf 'module app\n\ngo 1.19\n\nrequire ok.test/greeting v1.0.0\n' >go.mod
    printf 'package main\nimport "ok.test/greeting"\nfunc main() { println(greeting.Greet()) }\n' >main.go
    go build
    before=$(fingerprint ~/go ~/.cache/go-build)
    assert_equal "$(S 'rm app && GOPROXY=off go build && ./app 2>&1 && go clean -modcache -cache')" "hello from go"
    assert_equal "$(fingerprint ~/go ~/.cache/go-build)" "$before"
}

@test "pre-commit's hooks that were installed outside run with no network, and are not changed" {
    make_repo "$OUTSIDE/hooks"
    echo '[{id: greet, name: greeting, entry: "true", language: system, always_run: true}]' \
        >"$OUTSIDE/hooks/.pre-commit-hooks.yaml"
    git -C "$OUTSIDE/hooks" add --all
    git -C "$OUTSIDE/hooks" commit --quiet --message Hook
    git -C "$OUTSIDE/hooks" tag v1
    serve_repo "$OUTSIDE/hooks" hooks
    echo '{repos: [{repo: "https://ok.test/git/hooks.git", rev: v1, hooks: [{id: greet}]}]}' >.pre-commit-config.yaml
    git add --all
    pre-commit install --install-hooks
    before=$(fingerprint ~/.cache/pre-commit)
    SETTINGS=
    run S 'git commit --message Checked'
    assert_success
    assert_output_has Passed
    assert_equal "$(fingerprint ~/.cache/pre-commit)" "$before"
}

@test "pnpm works outside, inside and outside again, from the registry of ~/.npmrc" {
    printf '%s\n' registry=https://ok.test/npm/ //ok.test/:_authToken=SECRET update-notifier=false >~/.npmrc
    mkdir app
    echo {} >app/package.json
    (cd app && pnpm add greeting)
    before=$(fingerprint ~/.local/share/pnpm)
    S 'cd app && pnpm add greeter && node_modules/.bin/greet-npm'
    assert_equal "$(fingerprint ~/.local/share/pnpm)" "$before"
    cd app
    pnpm remove greeting
    pnpm add greeting
}

@test "pnpm works inside first, and then outside" {
    printf '%s\n' registry=https://ok.test/npm/ update-notifier=false >~/.npmrc
    mkdir app
    echo {} >app/package.json
    S 'cd app && pnpm add greeter'
    cd app
    pnpm add greeting
}

@test "Maven takes its mirror from settings.xml" {
    mkdir ~/.m2
    echo '<settings><servers><server><id>own</id><username>me</username><password>SECRET</password></server></servers>
        <mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>http://ok.test/maven</url></mirror></mirrors></settings>' \
        >~/.m2/settings.xml
    echo '<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId><packaging>pom</packaging>
        <parent><groupId>test.ok</groupId><artifactId>parent</artifactId><version>1</version></parent></project>' >pom.xml
    S 'MAVEN_OPTS=-Duser.home=$HOME mvn --batch-mode validate && ! grep SECRET ~/.m2/settings.xml'
    assert_heard ok.test parent-1.pom
    refute_exists ~/.m2/repository
}

@test "Gradle takes its properties, less their secrets" {
    install -D /dev/stdin ~/.gradle/gradle.properties <<<$'mirror=https://ok.test/maven\nmirrorPassword=SECRET'
    echo 'println "found " + findProperty("mirror") + " " + findProperty("mirrorPassword")' >build.gradle
    run S 'gradle --gradle-user-home ~/.gradle --no-daemon --offline --quiet help'
    assert_output_has "found https://ok.test/maven null"
}

@test "cargo takes its registry from config.toml" {
    install -D /dev/stdin ~/.cargo/config.toml \
        <<<$'[registries.own]\nindex = "https://ok.test/git/cargo-index.git"\ntoken = "SECRET"'
    cargo init --quiet --name app
    echo 'greeting = { version = "1", registry = "own" }' >>Cargo.toml
    S 'cargo fetch && ! grep SECRET ~/.cargo/config.toml'
    assert_heard ok.test cargo/greeting
}
