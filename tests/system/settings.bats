#!/usr/bin/env bats
# Claude Code's and Copilot's files, with the kernel.

load helpers

SAMPLES=$CHECKOUT/../shared/data/settings

save() {
    mkdir -p "${1%/*}"
    echo "$2" >"$1"
}

copilot() {
    save ~/.copilot/settings.json "{\"sandbox\": {\"enabled\": true, $1}}"
}

# passing CHECK PATH...: prints the names of those for which it works, as $f.
passing() {
    { S "for f; do $1"' && echo "${f##*/}"; done; true' - "${@:2}" || echo "status $?"; } | xargs
}

readable() {
    passing 'grep -qs content "$f"' "$@"
}

writable() {
    passing '{ true >>"$f"; } 2>/dev/null' "$@"
}

fill() {
    local path
    for path; do
        save "$path" content
    done
}

need_samples() {
    [[ -d $SAMPLES ]] || skip "no files in ../shared/data/settings"
}

@test "a project that is not trusted reopens only what it hides itself" {
    fill ./own ~/other ~/shown/file ~/shown/users ~/.aws/key
    save ~/.claude/settings.json '{"sandbox": {"filesystem": {"denyRead": ["~/shown/users"]}}}'
    save .claude/settings.json '{"sandbox": {"filesystem": {"denyRead": ["~/"],
        "allowRead": [".", "~/shown", "~/shown/users", "~/.aws"], "allowWrite": ["~/shown"]}}}'
    assert_equal "$(readable own ~/other ~/shown/* ~/.aws/key)" "own file"
    assert_equal "$(writable own ~/shown/file)" own

    save ~/.config/sbxsh/policy.conf 'sandbox = { trustedProjects = [ "~/repo" ]; };'
    assert_equal "$(readable ~/other ~/shown/* ~/.aws/key)" "file users key"
    assert_equal "$(writable ~/shown/file)" file
    sandbox '{"filesystem": {"denyRead": ["~/.aws"]}}'
    assert_equal "$(readable ~/shown/file ~/.aws/key)" file
}

@test "blockReadsOutsideWorkingDirectories leaves the working folders and git's settings" {
    fill ./own ~/other ~/more/added "$OUTSIDE/outside"
    git config --global include.path more.inc
    git config --file ~/more.inc user.name Included
    assert_equal "$(readable own ~/other ~/more/added "$OUTSIDE/outside")" "own other added outside"
    save ~/.claude/settings.json '{"permissions": {"blockReadsOutsideWorkingDirectories": true,
        "additionalDirectories": ["../more", "~/absent"]}}'
    assert_equal "$(readable own ~/other ~/more/added "$OUTSIDE/outside")" "own added"
    assert_equal "$(writable own ~/more/added ~/more/.mcp.json ~/new)" "own added"
    assert_equal "$(S 'git commit -qm a --allow-empty && git log -1 --format=%an')" Included

    cd ~
    assert_equal "$(readable other)" ""
    run -127 sbxsh ~/other
    assert_output_has "No such file"
}

@test "Copilot's paths: reads need a grant, the deeper grant wins, and a denial beats all" {
    fill ~/other ~/rw/{a,ro/b,ro/rw/c,no/rw/d} ~/ro/e
    copilot "\"userPolicy\": {\"filesystem\": {
        \"readwritePaths\": [\"$HOME/rw\", \"$HOME/rw/ro/rw\", \"$HOME/rw/no/rw\"],
        \"readonlyPaths\": [\"$HOME/rw/ro\", \"$HOME/ro\"],
        \"deniedPaths\": [\"$HOME/rw/no\", \"$REPO/.env\"]}}"
    paths=(~/other ~/rw/{a,ro/b,ro/rw/c,no/rw/d} ~/ro/e)
    assert_equal "$(readable "${paths[@]}")" "a b c e"
    assert_equal "$(writable "${paths[@]}" .env new)" "a c new"
    S 'git add -A && git commit -qm a && test ! -e /var/lib'
    wait_for test ! -e .env
}

@test "addCurrentWorkingDirectory false grants neither the workspace nor its git directory" {
    fill ./own
    sandbox '{"addCurrentWorkingDirectory": false}'
    assert_equal "$(readable own)" own
    assert_equal "$(writable own .git/index)" ""
    SETTINGS=
    copilot '"addCurrentWorkingDirectory": false'
    assert_equal "$(S 'pwd; ls -A')" "$REPO"
}

@test "where reads need a grant, tools stay readable, but not by a variable under narrow" {
    fill ~/.nvm/node "$OUTSIDE/bin/tool" ~/.npmrc ~/other
    PATH=$PATH:$OUTSIDE/bin:$HOME
    paths=(~/.nvm/node "$OUTSIDE/bin/tool" ~/.npmrc ~/other)
    copilot ""
    assert_equal "$(readable "${paths[@]}")" "node tool .npmrc"
    echo 'sandbox = { userSettings = "narrow"; };' | managed_policy
    assert_equal "$(readable "${paths[@]}")" "node .npmrc"
    copilot '"allowDevToolAccess": false'
    assert_equal "$(readable "${paths[@]}")" ""
}

@test "allowDevToolAccess grants by the installed tools or the project's manifest, never by a command's text" {
    mkdir -p ~/.npm ~/.cargo/registry
    export ONE=~/.npm/one TWO=~/.cargo/registry/two
    sandbox '{"allowDevToolAccess": true}'
    mkdir ~/tools
    with_tools() { env PATH="$HOME/tools" "$(command -v sbxsh)" --settings "$SETTINGS" -c "$1"; }
    with_tools 'command -v npm; : >$ONE'
    refute_exists "$ONE"
    touch ~/tools/node
    run with_tools ': >$ONE; : >$TWO'
    assert_exists "$ONE"
    refute_exists "$TWO"
    touch Cargo.toml
    with_tools ': >$TWO'
    assert_exists "$TWO"
}

@test "a cache variable grants no folder and reveals no credentials" {
    fill ~/other/a ~/.aws/sso/token
    touch package.json Makefile
    sandbox '{"allowDevToolAccess": true}'
    export npm_config_cache=~/other CCACHE_DIR=~/.aws/sso
    assert_equal "$(readable ~/other/a ~/.aws/sso/token)" a
    S 'touch ~/other/new ~/.npm/cached ~/.aws/sso/new'
    assert_equal "$(cd ~ && find other .npm .aws -type f | sort | xargs)" ".aws/sso/token .npm/cached other/a"
}

@test "a granted path that a command replaced by a link grants nothing in another workspace" {
    mkdir out ~/second ~/other
    sandbox '{"filesystem": {"allowWrite": ["~/repo/out"]}}'
    assert_equal "$(cd ~/second && writable ~/repo/out/a)" a
    S 'rm -r out && ln -s ~/other out'
    cd ~/second
    run S 'touch ~/other/b'
    assert_failure
    assert_output_has "is not followed through the link $REPO/out"
}

@test "a workspace root that a command replaced by a link is no workspace" {
    mkdir app && make_repo ~/other
    sandbox '{"workspaces": ["~/repo", "~/repo/app"]}'
    S 'rmdir app && ln -s ~/other app'
    cd ~/other
    assert_equal "$(writable a .git/b ~/repo/c)" c
    sandbox '{"workspaces": ["~/repo/app"]}'
    run S 'touch a'
    assert_status 125
    assert_output_has "is not followed through the link $REPO/app"
}

@test "git gets the sandbox's settings where the caller's own are scrubbed" {
    export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=some.key GIT_CONFIG_VALUE_0=given
    sandbox '{"git": {"safeDirectories": ["~/repo"]}}'
    assert_equal "$(S 'git config some.key')" given
    sandbox '{"git": {"safeDirectories": ["~/repo"]}, "credentials": {"scrub": ["GIT_CONFIG_*"]}}'
    assert_equal "$(S 'git config some.key; git config safe.directory')" "$REPO"
}

@test "a preset's folder is made and writable, and git.safeDirectories reaches git" {
    assert_equal "$(writable ~/.vscode-server/a)" ""
    sandbox '{"presets": ["vscode-server"], "git": {"safeDirectories": ["~/repo"]}}'
    assert_equal "$(writable ~/.vscode-server/a)" a
    assert_equal "$(S 'git config safe.directory')" "$REPO"
}

@test "real projects' files hide the files and variables that they name" {
    need_samples
    fill ./.env app/.env.local app/secrets/key ./.envrc ./code
    paths=(.env app/.env.local app/secrets/key .envrc code)
    export GCP_PROJECT=mine
    mkdir .claude
    cp "$SAMPLES"/hoangsonww__* .claude/settings.json
    assert_equal "$(readable "${paths[@]}")" ".envrc code"
    assert_equal "$(writable "${paths[@]}")" ".envrc code"
    cp "$SAMPLES"/dyoshikawa__* .claude/settings.json
    assert_equal "$(readable "${paths[@]}")" "key code"
    assert_equal "$(S 'echo $GCP_PROJECT')" mine
    cp "$SAMPLES"/RHEcosystemAppEng__* .claude/settings.json
    assert_equal "$(S 'echo $GCP_PROJECT')" ""
}

@test "a real project's file hides the home, and once trusted grants its cache and hosts" {
    need_samples
    fill ./code ~/notes ~/.local/bin/tool ~/.cache/cached "$OUTSIDE/.env"
    mkdir .claude
    cp "$SAMPLES"/apache__* .claude/settings.json
    save ~/.config/sbxsh/policy.conf 'sandbox = { trustedProjects = [ "~/repo" ]; };'
    run S 'grep -ls content "$@"; touch ~/.cache/new; sbxctl why connect static.crates.io' - \
        code ~/notes ~/.local/bin/tool "$OUTSIDE/.env"
    assert_success
    assert_output_has $'code\n'"$HOME"$'/.local/bin/tool\nconnect'
    assert_exists ~/.cache/new
}

@test "a real user's Copilot file opens the network and the caches, and hides the rest" {
    need_samples
    fill ./code ~/notes
    touch package.json
    mkdir ~/.copilot
    cp "$SAMPLES"/torumakabe__* ~/.copilot/settings.json
    assert_equal "$(readable code ~/notes)" code
    assert_equal "$(writable code ~/.npm/cached)" "code cached"
    S 'curl -fsS http://ok.test/'
    assert_heard ok.test
}

@test "no command can write settings that would be trusted later" {
    mkdir -p app other
    sandbox "{\"trustedProjects\": [\"$PWD/app\", \"$PWD/absent\"]}"
    S 'mkdir other/.claude && touch other/.claude/settings.json app/file'
    for folder in app/.claude absent/.claude copilot; do
        COPILOT_HOME=$PWD/copilot run S "mkdir -p $folder && echo {} >$folder/settings.json"
        assert_ran_and_failed
    done
    S 'mv app moved && mkdir -p moved/.claude && echo {} >moved/.claude/settings.json'
    not S 'mv moved app'
    not S 'ln -s moved app'
    refute_exists app/.claude/settings.json
}
