#!/usr/bin/env bats
# A person's home: layers on caches, and settings without their secrets. tests/tools has the real tools.

# shellcheck disable=SC2016,SC2088 # Inner shells expand these.

load helpers

# usage: put PATH TEXT, with a path below the home.
put() {
    install -D -m 644 /dev/stdin "$HOME/$1" <<<"$2"
}

# Runs the script in a command that is waiting already when `go_on` is called.
start_waiting() {
    background S "$1; touch ready; until [ -e go ]; do sleep 0.05; done; $2" >"$OUTSIDE/seen" 2>&1
    wait_for test -e ready
}

go_on() {
    touch go
    wait "$PID" || true
}

@test "a cache shows what the host has installed, takes changes, and leaves the real one as it is" {
    put .cache/ms-playwright/chromium/chrome real
    put go/pkg/mod/ok.test/a real
    S 'cd ~; cat .cache/ms-playwright/chromium/chrome go/pkg/mod/ok.test/a >repo/seen &&
        echo changed >.cache/ms-playwright/chromium/chrome && rm -r go/pkg && mkdir .cache/new'
    assert_equal "$(xargs <seen)" "real real"
    assert_file ~/.cache/ms-playwright/chromium/chrome real
    assert_file ~/go/pkg/mod/ok.test/a real
    refute_exists ~/.cache/new
    end_sessions
    assert_equal "$(S 'cat ~/.cache/ms-playwright/chromium/chrome; ls ~/go')" changed
}

@test "a cache that the host lacks is writable at its usual path, with no variable, and lasts" {
    S 'for each in .npm .cache/pip .cargo/registry .m2/repository .gradle .local/share/pnpm; do
        mkdir -p ~/$each && echo kept >~/$each/file || exit; done'
    assert_equal "$(S 'echo "$npm_config_cache$XDG_CACHE_HOME$CARGO_HOME$GOPATH$MAVEN_OPTS"')" ""
    refute_exists ~/.npm
    end_sessions
    assert_equal "$(S 'cat ~/.npm/file ~/.m2/repository/file' | xargs)" "kept kept"
    run S 'touch ~/new'
    assert_ran_and_failed
}

@test "a cache that a variable or a setting has moved gets its layer there" {
    put moved/cargo/file real
    put .npmrc "cache=$HOME/npm-cache"
    CARGO_HOME=~/moved/cargo S 'echo changed >$CARGO_HOME/file && touch ~/npm-cache/file'
    assert_file ~/moved/cargo/file real
    refute_exists ~/npm-cache
    GOCACHE=$HOME run S 'touch ~/new'
    assert_ran_and_failed
}

@test "one project's layer is hidden from another, and two sessions of one never share it" {
    make_repo ~/other
    S 'echo mine >~/.cache/file'
    keep_session
    assert_equal "$(cd ~/other && S 'grep -rls mine ~/.cache ~/.local; true')" ""
    sandbox '{"filesystem": {"denyRead": ["/none"]}}'
    S 'echo second >~/.cache/file'
    SETTINGS=
    assert_equal "$(S 'cat ~/.cache/file')" mine
}

@test "a repository in a layer is free, and no link or remote can lead git outside to it" {
    S 'git init -q ~/.cache/r && git -C ~/.cache/r config core.fsmonitor x && ln -s ~/.cache/r plain'
    host=$(echo ~/.local/state/sbxsh-layers/*/0/*cache/upper/r)
    assert_exists "$host/.git/config"
    not S 'ln -s $0 link' "$host"
    not S 'git remote add a $0' "$host"
}

@test "what the host installs in a cache shows in a session that had missed it" {
    mkdir ~/.cache
    keep_session
    not S 'test -e ~/.cache/tool'
    put .cache/tool/file new
    assert_equal "$(S 'cat ~/.cache/tool/file')" new
}

@test "the host's new files show in a running shell, its new credentials never do, and why agrees" {
    mkdir ~/.cache ~/.cargo ~/.gradle
    start_waiting true 'until grep -qs changed ~/.gitconfig && [ -e ~/notes ]; do sleep 0.05; done
        git config user.name; cat ~/notes; grep -rs SECRET ~/.[a-z]*'
    git config --global user.name changed
    for each in .netrc .cache/huggingface/token .cargo/credentials.toml .aws/credentials; do
        put $each SECRET
        not sbxctl why read ~/$each
    done
    put .gradle/gradle.properties token=SECRET
    put notes readable
    go_on
    assert_equal "$(xargs <"$OUTSIDE/seen")" "changed readable"
    sbxctl why read ~/notes
    sbxctl why write ~/.cache/new
    S 'sbxctl why write ~/.cache/new && ! sbxctl why read ~/.cache/huggingface/token'
}

@test "a credential in a cache's folder stays hidden when the folder above it is moved" {
    put .cache/huggingface/token SECRET
    put .cache/huggingface/hub/model weights
    S 'mv ~/.cache/huggingface ~/.cache/moved; cp -r ~/.cache/huggingface ~/.cache/copy; true'
    end_sessions
    assert_equal "$(S 'grep -rs SECRET ~/.cache; cat ~/.cache/copy/hub/model')" weights
}

@test "policy's grants and denials hold within a cache" {
    put .cache/real/file real
    put .cache/fixed/file real
    put .cache/hidden/file SECRET
    sandbox '{"filesystem": {"allowWrite": ["~/.cache/real"], "denyWrite": ["~/.cache/fixed"],
        "denyRead": ["~/.cache/hidden"]}}'
    S 'cd ~/.cache; echo changed >real/file && ! echo changed >fixed/file && ! cat hidden/file'
    assert_file ~/.cache/real/file changed
}

@test "caches are writable, and empty, where policy hides the home" {
    put .npm/file SECRET
    sandbox "{\"filesystem\": {\"denyRead\": [\"~\"], \"allowRead\": [\"$REPO\"]}}"
    assert_equal "$(S 'touch ~/.npm/new && ls ~/.npm')" new
}

@test "a cache with a mount in it starts empty, with a notice, and cargo's programs stay" {
    put .cargo/bin/cargo program
    put .cargo/credentials.toml SECRET
    mkdir ~/.cargo/registry
    as_root mount -t tmpfs volume ~/.cargo/registry
    at_teardown as_root umount --lazy ~/.cargo/registry
    run S 'mkdir -p ~/.cargo/registry/new && grep -rh -e SECRET -e program ~/.cargo'
    assert_output_has "$HOME/.cargo starts empty"
    assert_output_has program
    refute_output_has SECRET
}

@test "/var/tmp and a browser's profile are the sandbox's own" {
    put .config/chromium/Cookies SECRET
    made=$(S 'mktemp -p /var/tmp')
    refute_exists "$made"
    assert_equal "$(S 'mkdir "$CHROME_CONFIG_HOME" && ls ~/.config/chromium')" ""
    not sbxctl why read ~/.config/chromium/Cookies
}

@test "package managers' settings show without their secrets, however they were saved" {
    put .npmrc $'\xef\xbb\xbfregistry=https://ok.test/npm/\r\n//ok.test/:_authToken=SECRET\r\n; SECRET\r\n//b/:_authToken=${TOKEN}'
    put .yarnrc.yml $'npmRegistryServer: "https://me:SECRET@ok.test/npm"\nnpmAuthToken: >\n  SECRET\nnpmAlwaysAuth: true'
    put .gradle/gradle.properties $'org.gradle.daemon=false\nossrhPassword SECRET\ngpr.key=a\\\n  SECRET'
    put .cargo/config.toml $'[registries.own]\nindex = "https://ok.test/index"\ntoken = "SECRET"'
    put .m2/settings.xml '<settings><!-- SECRET --><servers><server><password>
        SECRET</password><passphrase><![CDATA[SECRET]]></passphrase><configuration><httpHeaders><property>
        <name>Private-Token</name><value>SECRET</value></property></httpHeaders></configuration></server></servers>
        <mirrors><mirror><url>https://ok.test/maven</url></mirror></mirrors></settings>'
    run S 'cd ~; cat .npmrc .yarnrc.yml .gradle/gradle.properties .cargo/config.toml .m2/settings.xml'
    refute_output_has SECRET
    for kept in registry=https://ok.test/npm/ '${TOKEN}' 'npmAlwaysAuth: true' daemon=false ok.test/index ok.test/maven; do
        assert_output_has "$kept"
    done
    assert_equal "$(S 'npm config get registry')" https://ok.test/npm/
}

@test "settings that cannot be understood stay hidden, and a note says so" {
    put .m2/settings.xml '<settings><pass SECRET'
    put .npmrc SECRET
    run S 'cat ~/.m2/settings.xml ~/.npmrc'
    refute_output_has SECRET
    assert_output_has "$HOME/.m2/settings.xml is hidden"
    assert_output_has "$HOME/.npmrc is hidden"
}

@test "a token that the host appends to clean settings never shows in a running shell" {
    put .npmrc registry=https://ok.test/npm/
    start_waiting true 'cat ~/.npmrc'
    echo _authToken=SECRET >>~/.npmrc
    go_on
    assert_file "$OUTSIDE/seen" registry=https://ok.test/npm/
}

@test "ssh's settings, known hosts and public keys show, unless policy hides them" {
    put .ssh/config $'Host forge\nHostName ok.test'
    put .ssh/known_hosts known
    ssh-keygen -q -t ed25519 -N "" -f ~/.ssh/id_ed25519
    cp ~/.ssh/id_ed25519 ~/.ssh/misnamed.pub
    assert_equal "$(S 'ls ~/.ssh' | xargs)" "config id_ed25519.pub known_hosts"
    assert_has "$(S 'ssh -F ~/.ssh/config -G forge' 2>&1)" "hostname ok.test"
    sandbox '{"filesystem": {"denyRead": ["~/.ssh"]}}'
    assert_equal "$(S 'ls ~/.ssh')" ""
}

@test "git verifies a signed commit with the public keyring, and cannot sign" {
    at_teardown gpgconf --kill all
    gpg --quiet --batch --passphrase "" --quick-generate-key tester@ok.test ed25519 3>&-
    git commit --quiet --allow-empty --gpg-sign=tester@ok.test --message Signed
    run S 'git verify-commit HEAD'
    assert_success
    assert_output_has "Good signature"
    run S 'git commit --allow-empty --gpg-sign=tester@ok.test --message Forged'
    assert_output_has "failed to sign"
}

@test "gh runs with settings that have no version" {
    put .config/gh/config.yml "editor: vi"
    assert_equal "$(S 'gh config get editor')" vi
    assert_file ~/.config/gh/config.yml "editor: vi"
}

@test "what cannot work inside earns a note, and only when it has failed" {
    mkdir bin
    for name in sudo docker podman crontab; do
        install /bin/false bin/$name
    done
    PATH=$PWD/bin:$PATH
    for each in "sudo true:no program gains rights" "docker ps:Docker's socket" \
        "podman run a:containers cannot start" "crontab -l:take no jobs"; do
        run S "${each%:*}"
        assert_output_has "${each#*:}"
    done
    run S 'sudo true; false'
    assert_output ""
    run S 'echo sudo && false'
    assert_output sudo
}

@test "git that fails on an ssh remote is told that it has no key" {
    allow_hosts ok.test
    git remote add origin git@ok.test:app.git
    for each in 'git fetch' 'git clone ssh://ok.test/app.git'; do
        run S "GIT_SSH_COMMAND=false $each"
        assert_output_has credentials.sshKeys
    done
    run S 'git clone https://ok.test/none.git'
    refute_output_has credentials.sshKeys
}

@test "a hint names the key that opens localhost, either way" {
    background python3 -m http.server --bind 127.0.0.1 5173 &>/dev/null
    wait_for curl -so /dev/null localhost:5173
    run S 'curl -s localhost:5173'
    assert_output_has '"localhost:5173" to network.allowedDomains'
    run S 'curl -s localhost:5174'
    assert_output ""
    background S 'python3 -m http.server 4173' >"$OUTSIDE/said" 2>&1
    wait_for grep -q "add 4173 to network.publishPorts" "$OUTSIDE/said"
    assert_has "$(S 'sbxctl status' | xargs -0 | tr -s ' \n' ' ')" "add 4173 to network.publishPorts"
}

@test "--workspace from inside is refused where it could leave rules behind" {
    mkdir part
    run S 'true; sbxsh --workspace part -c "touch made"'
    assert_status 126
    refute_exists made
}

@test "the history that release 0.1.0 kept for other projects does not show" {
    put .cache/sbxsh/0123456789abcdef-other/history SECRET
    put .cache/tool/file shown
    assert_equal "$(S 'grep -rhs -e SECRET -e shown ~/.cache')" shown
}

@test "a denial within a cache holds with the built-in list off" {
    put .cache/hidden/file SECRET
    put .cache/tool/file shown
    sandbox '{"credentials": {"defaults": false}, "filesystem": {"denyRead": ["~/.cache/hidden"]}}'
    assert_equal "$(S 'grep -rhs -e SECRET -e shown ~/.cache')" shown
}
