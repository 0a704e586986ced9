#!/usr/bin/env bats
# The built-in list of places where tools keep secrets.
# shellcheck disable=SC2088,SC2030,SC2031 # "~" is expanded inside; each test has its own variables.

load helpers
load files/helpers

# usage: plant TEXT PATH... A relative path starts from the home.
plant() {
    local path
    for path in "${@:2}"; do
        [[ $path == /* ]] || path=$HOME/$path
        mkdir -p "${path%/*}" && echo "$1" >"$path"
    done
}

# usage: found TEXT [FOLDER...] Prints the files that hold TEXT for a command.
found() {
    S 'grep -Rl "$0" "$@" 2>/dev/null | sort; true' "$1" "$HOME" "$OUTSIDE" "${@:2}"
}

# usage: assert_all_hidden COUNT [FOLDER...] That many files hold SECRET, and none does by default.
assert_all_hidden() {
    assert_equal "$(found SECRET "${@:2}")" ""
    assert_equal "$(sandbox '{"credentials": {"defaults": false}}' && found SECRET "${@:2}" | wc -l)" "$1"
}

make_runtime_folder() {
    RUNTIME=/run/user/$UID
    as_root install -d -o "$UID" -m 700 "$RUNTIME"
    at_teardown as_root rm -rf /run/user
}

@test "the stores of each family of tools are hidden, and the files beside them are not" {
    local stores=(.cache/huggingface/stored_tokens .config/mozilla/firefox/p/logins.json
        snap/firefox/common/.mozilla/p/key4.db .var/app/com.google.Chrome/config/Cookies
        .config/anthropic/credentials/default.json .env .env.local .config/stripe/config.toml
        .psql_history .node_repl_history .Rhistory .local/state/python_history .viminfo
        .local/share/fish/fish_history '.config/Bitwarden CLI/data.json' vault.kdbx
        .local/share/uv/credentials/credentials.toml .pulumi/credentials.json .claude.json.backup
        .config/zen/p/key4.db .var/app/org.signal.Signal/config/x .config/aerc/accounts.conf .muttrc
        .local/share/nvim/shada/main.shada .cache/deno/deno_history.txt
        .xonshrc .config/nushell/env.nu .sbt/1.0/credentials.sbt
        .netrc.bak .pgpass~ .aws.old/credentials)
    local others=(.cache/huggingface/hub/model .local/share/uv/python/x .pulumi/bin/pulumi
        .config/optipng/x .local/share/fish/completions/x snap/go/x history .envoy
        .config/nushell/config.nu .sbt/1.0/global.sbt)
    plant SECRET "${stores[@]}"
    plant PLAIN "${others[@]}"
    assert_all_hidden ${#stores[@]}
    assert_equal "$(found PLAIN | wc -l)" ${#others[@]}
}

@test "a Python environment named ~/.env stays" {
    plant PLAIN .env/pyvenv.cfg
    assert_equal "$(S 'cat ~/.env/pyvenv.cfg')" PLAIN
}

@test "stores are hidden behind a link, and in a folder that cannot be listed" {
    plant SECRET "$OUTSIDE/config/stripe/config.toml" .local/share/atuin/key
    ln -s "$OUTSIDE/config" ~/.config
    chmod 300 ~/.local/share
    read_all='cat ~/.config/stripe/* $0/config/stripe/* ~/.local/share/atuin/key 2>&1 | grep -c SECRET'
    assert_equal "$(S "$read_all" "$OUTSIDE")" 0
    sandbox '{"credentials": {"defaults": false}}'
    assert_equal "$(S "$read_all" "$OUTSIDE")" 3
}

@test "a store that the host makes while a command runs is hidden from it" {
    plant PLAIN .local/state/tool/file .config/tool/file .claude/skills/a/SKILL.md
    # Nothing else makes this one a shadow directory.
    export XDG_STATE_HOME=$OUTSIDE/state
    plant PLAIN "$XDG_STATE_HOME/file"
    background S 'touch ready; until [ -e go ]; do sleep 0.02; done
        grep -rhs -e SECRET -e PLAIN ~/.[a-z]* "$0" >seen; true' "$XDG_STATE_HOME"
    wait_for test -e ready
    plant SECRET .config/stripe/config.toml .local/state/lesshst .psql_history .claude/new/file \
        .qwen/oauth_creds.json "$XDG_STATE_HOME/lesshst"
    touch go
    wait "$PID"
    assert_file seen $'PLAIN\nPLAIN\nPLAIN\nPLAIN'
}

@test "a copy of a secret in the home is hidden under any name, and a file of its size is not" {
    plant SECRET-of-a-forge-0123 .netrc kept-login
    plant SECRET-of-a-cloud-4567 .aws/credentials cloud.txt
    plant "export MY_TOKEN=SECRET0123456789" .bashrc shell-settings
    plant PLAINS-of-a-forge-0123 notes
    assert_all_hidden 6
    assert_equal "$(found PLAINS)" ~/notes
    run sbxctl why read ~/cloud.txt
    assert_output_has "it is a copy of $HOME/.aws/credentials"
}

@test "a file that takes the place of a hidden copy shows to the next command" {
    plant SECRET-of-a-forge-0123 .netrc twin
    keep_session
    assert_equal "$(S 'cat ~/twin')" ""
    plant PLAIN draft && mv ~/draft ~/twin
    assert_equal "$(S 'cat ~/twin')" PLAIN
}

@test "a cover of the session's own review goes when the next command's plan lacks it" {
    plant SECRET-of-a-forge-0123 .netrc twin
    # A write to a mapping makes no event, so no further review comes before the next command.
    background python3 -c 'import mmap, os, sys, time
text = mmap.mmap(os.open(sys.argv[1], os.O_RDWR), 0)
open("mapped", "w").close()
while not os.path.exists("go"):
    time.sleep(0.02)
text[:6] = b"PLAINS"
open("written", "w").close()
time.sleep(300)' ~/twin
    at_teardown kill "$PID"
    wait_for test -e mapped
    keep_session
    assert_equal "$(S 'cat ~/twin')" ""
    # The session reviews its plan by itself, to show a new file to a running command.
    background S 'touch ready; until [ -e ~/new ]; do sleep 0.02; done'
    wait_for test -e ready
    touch ~/new && wait "$PID"
    touch go && wait_for test -e written
    assert_equal "$(S 'cat ~/twin')" PLAINS-of-a-forge-0123
}

@test "a running command never reads a login that the host appends to settings that had none" {
    plant '[global]' .config/pip/pip.conf
    background S 'exec 3<~/.gitconfig 4<~/.config/pip/pip.conf; touch ready
        until [ -e go ]; do sleep 0.02; done; { cat <&3; cat <&4; } >seen'
    wait_for test -e ready
    printf '[github]\ntoken = SECRET\n' >>~/.gitconfig
    echo 'index-url = https://me:SECRET@ok.test/simple' >>~/.config/pip/pip.conf
    assert_has "$(S 'cat ~/.config/pip/pip.conf')" ok.test
    touch go
    wait "$PID"
    assert_has "$(<seen)" global
    refute_has "$(<seen)" SECRET
}

@test "sbxctl why names the list for an absent store too, and the variable for a moved one" {
    run sbxctl why read ~/.config/stripe/config.toml
    assert_output_has "built-in list of credentials"
    plant SECRET "$OUTSIDE/kube"
    KUBECONFIG=$OUTSIDE/kube run sbxctl why read "$OUTSIDE/kube"
    assert_output_has "KUBECONFIG leads to it"
}

@test "the user's folder in /run gives no login, whether or not its sockets are allowed" {
    make_runtime_folder
    plant SECRET "$RUNTIME/containers/auth.json"
    plant PLAIN "$RUNTIME/fnm_multishells/1/bin/node"
    assert_all_hidden 1 "$RUNTIME"
    assert_equal "$(found PLAIN "$RUNTIME" | wc -l)" 1
    sandbox '{"network": {"allowAllUnixSockets": true}}'
    assert_all_hidden 1 "$RUNTIME"
}

@test "a store is hidden where a variable has moved it, and where it was" {
    cd "$OUTSIDE"
    plant SECRET .kube/config .codex/auth.json "$REPO/key.json" "$PWD"/{k1,k2,gcp,aws,netrc,history,pgpass,token} \
        "$PWD"/{docker/config.json,gpg/key,gh/hosts.yml,hf/token,own/stored_tokens,cargo/credentials.toml} \
        "$PWD"/{config/stripe/x,data/keyrings/x,state/lesshst,cache/huggingface/token} \
        "$PWD"/{run/containers/auth.json,claude/.claude.json,claude/projects/p/x,codex/sessions/x} tilde
    plant PLAIN "$PWD"/{hf/hub/x,cargo/bin/x,config/tool/x,claude/skills/x,run/x}
    export KUBECONFIG=$PWD/k1::$PWD/absent:$PWD/k2 GOOGLE_APPLICATION_CREDENTIALS=$PWD/gcp \
        AWS_SHARED_CREDENTIALS_FILE=$PWD/aws NETRC=$PWD/netrc HISTFILE=$PWD/history \
        PGPASSFILE=$PWD/pgpass AWS_WEB_IDENTITY_TOKEN_FILE=$PWD/token DOCKER_CONFIG=$PWD/docker/ \
        GNUPGHOME=$PWD/gpg GH_CONFIG_DIR=$PWD/gh HF_HOME=$PWD/hf CARGO_HOME=$PWD/gh/../cargo \
        XDG_CONFIG_HOME=$PWD/config XDG_DATA_HOME=$PWD/data/ XDG_STATE_HOME=$PWD/state \
        XDG_CACHE_HOME=$PWD/cache XDG_RUNTIME_DIR=$PWD/run CLAUDE_CONFIG_DIR=$PWD/claude \
        CODEX_HOME=$PWD/codex HF_TOKEN_PATH=$PWD/own/token RCLONE_CONFIG=key.json BOTO_CONFIG='~/tilde'
    cd "$REPO"
    assert_all_hidden 26
    assert_equal "$(found PLAIN | wc -l)" 5
}

@test "a variable with a silly value breaks nothing and uncovers nothing" {
    plant SECRET .aws/credentials .aws/skills/x .claude/projects/skills/x .gemini/local/x
    long=/$(printf 'x%.0s' {1..5000})
    for value in / /usr /etc /tmp /bin/bash /etc/passwd /dev/null "$HOME" "$REPO" . .. "$long" \
        ~/.aws ~/.claude/projects ~/.gemini; do
        variables=({KUBECONFIG,GNUPGHOME,NETRC,HISTFILE,CARGO_HOME,XDG_DATA_HOME,XDG_RUNTIME_DIR}"=$value")
        # sbxsh reads policy in the first of these, and says so if it cannot.
        [[ ! -d $value ]] || variables+=({CLAUDE_CONFIG_DIR,CODEX_HOME}"=$value")
        run env "${variables[@]}" sbxsh -c \
            'id -un && cat README.md && touch made /tmp/made && git add made && ! grep -rs SECRET ~'
        assert_success
        assert_output "$TEST_USER"$'\nA scratch repository.'
    done
}

@test "a harness's folder that is the workspace keeps its logins hidden and its settings protected" {
    plant SECRET "$REPO"/{.credentials.json,backups/x}
    export CLAUDE_CONFIG_DIR=$REPO
    assert_all_hidden 2
    run S 'touch made && echo {} >settings.json'
    assert_ran_and_failed
    assert_exists made
}

@test "starting in a moved store does not uncover it" {
    plant SECRET "$OUTSIDE/gpg/private-keys-v1.d/key"
    export GNUPGHOME=$OUTSIDE/gpg
    cd "$GNUPGHOME"
    assert_all_hidden 1
    run sbxsh --workspace "$REPO" -c true
    assert_status 126
}

@test "a harness's folder shows only what commands need" {
    local own=.claude/projects/${REPO//[^a-zA-Z0-9]/-}
    local copies=(.claude/{backups/a,history.jsonl,projects/-other/{a.jsonl,memory/a},file-history/a}
        .claude/{session-env/a,of-next-release,key.sh} "$own/a.jsonl"
        .codex/{shell_snapshots/a.sh,.credentials.json,config.toml,sessions/a,state_5.sqlite}
        .copilot/{mcp-config.json,session-state/a} .gemini/{.env,tmp/a/chats/b}
        .local/share/opencode/auth.json)
    local needed=(.claude/{skills/a/run.sh,plugins/cache/a,hooks/a,CLAUDE.md,local/claude,guard.py}
        "$own/memory/a" .codex/{skills/a,packages/standalone/codex,tmp/arg0/a} .copilot/skills/a
        .gemini/extensions/a)
    plant SECRET "${copies[@]}"
    plant PLAIN "${needed[@]}" "$OUTSIDE/agents/a"
    ln -s "$OUTSIDE/agents" ~/.claude/agents
    plant '{"apiKeyHelper": "~/.claude/key.sh", "hooks": {"Stop": [{"hooks": [
        {"type": "command", "command": "python3 \"$HOME/.claude/guard.py\""}]}]}}' .claude/settings.json
    assert_all_hidden ${#copies[@]}
    assert_equal "$(found PLAIN | wc -l)" $((${#needed[@]} + 2))
    S 'grep -q Stop ~/.claude/settings.json'
}

@test "what shows of a harness's folder lifts no denial, and a link there uncovers nothing" {
    plant SECRET .claude/skills/a .codex/sessions/a .ssh/id
    ln -s sessions ~/.codex/skills && ln -s ../.ssh ~/.codex/plugins
    assert_equal "$(found SECRET)" ~/.claude/skills/a
    plant '{"sandbox": {"filesystem": {"denyRead": ["~/.claude"]}}}' .claude/settings.json
    assert_equal "$(found SECRET)" ""
}

@test "a file that the host saves in a harness's folder shows anew, in the same session" {
    plant old .claude/CLAUDE.md
    keep_session
    for away in true 'mv CLAUDE.md backup'; do
        (cd ~/.claude && $away && echo "$away" >new && mv new CLAUDE.md)
        assert_equal "$(S 'cat ~/.claude/CLAUDE.md; pgrep -cx sleep')" "$away"$'\n1'
    done
}

@test "a worktree in a harness's folder works as a workspace, and opens nothing else there" {
    plant SECRET .codex/auth.json .claude/history.jsonl .cursor/mcp.json
    mkdir ~/.claude/plugins
    for tree in ~/.codex/worktrees/a/repo ~/.claude/worktrees/b ~/.cursor/worktrees/repo/c; do
        git -C "$REPO" worktree add -q --detach "$tree"
        cd "$tree"
        S 'touch new && git add new && git commit -qm New && git worktree prune'
        assert_equal "$(found SECRET)" ""
        files '{"allowWrite": ["~"]}'
        S 'touch other && ! touch ~/.codex/config.toml && ! touch ~/.claude/plugins/x' 2>/dev/null
        SETTINGS=
    done
    assert_equal "$(git worktree list | wc -l)" 4
}

@test "allowWrite gives a harness inside its folder, but for its login and the protected ones" {
    plant SECRET .gemini/oauth_creds.json .claude/history.jsonl
    files '{"allowWrite": ["~/.gemini", "~/.claude"]}'
    S 'echo state >~/.gemini/state'
    assert_file ~/.gemini/state state
    assert_all_hidden 2
}

@test "a store is hidden where a start-up file moves it" {
    plant SECRET "$OUTSIDE/kube" keys/vault "$OUTSIDE/data/keyrings/x"
    plant "export KUBECONFIG=$OUTSIDE/kube XDG_DATA_HOME='$OUTSIDE/data'
        export VAULT_TOKEN_FILE=\"\$HOME/keys/vault\"" .profile
    assert_all_hidden 3
}

@test "the snapshot that a command of Claude Code sources works, without removed variables" {
    plant $'greet() { echo hello; }\nexport OPENAI_API_KEY=SECRET' .claude/shell-snapshots/{own,other}.sh
    run S "source $HOME/.claude/shell-snapshots/own.sh && greet && ls ~/.claude/sh*"
    assert_output $'hello\nown.sh'
    run S "source $HOME/.claude/shell-snapshots/own.sh && env && cat ~/.claude/sh*/*"
    assert_success
    refute_output_has SECRET
}

@test "settings that the host saves in a harness's folder show anew, and never with their secrets" {
    plant '{"model": "first"}' .claude/settings.json
    keep_session
    for text in '{"model": "second", "env": {"MY_TOKEN": "SECRET"}}' \
        '{"model": "third", "env": {"MY_TOKEN": "SECRET"}}' '{"model": "fourth"}'; do
        plant "$text" .claude/new && mv ~/.claude/{new,settings.json}
        run S 'cat ~/.claude/settings.json; pgrep -x sleep'
        assert_success
        assert_output_has "${text:0:15}"
        refute_output_has SECRET
    done
}

@test "~/.secrets is hidden, or shows without its secrets if a start-up file sources it" {
    plant $'export MY_TOKEN=SECRET\nexport PLAIN=1' .secrets
    assert_equal "$(S 'cat ~/.secrets')" ""
    plant '. ~/.secrets' .profile
    assert_equal "$(sbxsh -lc 'echo "$PLAIN$MY_TOKEN"')" 1
    assert_all_hidden 1
}

@test "a package manager's settings name their registry still, and give no login" {
    plant $'[global]\r\nindex-url = https://me:SECRET@ok.test/simple\r' .config/pip/pip.conf
    plant 'registry = { token = "SECRET\"SECRET", url = "https://ok.test" }' .bunfig.toml
    plant '<add key="ClearTextPassword" value="SECRET" />' .nuget/NuGet/NuGet.Config
    plant $'BUNDLE_OK__TEST: "me:SECRET"\nBUNDLE_PATH: "vendor"' .bundle/config
    plant $'user = "me:SECRET"\nheader = "Authorization: Bearer SECRET"' .curlrc
    plant '"//ok.test/:_authToken" "SECRET"' .yarnrc
    plant 'global-credential-providers = ["cargo:token"]' .cargo/config.toml
    assert_all_hidden 6
    run S 'cd; cat .config/pip/* .bunfig.toml .nuget/*/* .bundle/* .curlrc .cargo/*'
    assert_output $'[global]\r\nindex-url = https://ok.test/simple\r
registry = { token = "", url = "https://ok.test" }
<add key="ClearTextPassword" value="" />

BUNDLE_PATH: "vendor"

header = "Authorization: "
global-credential-providers = ["cargo:token"]'
    files '{"allowRead": ["~/.yarnrc"]}'
    assert_equal "$(found SECRET)" ~/.yarnrc
}

@test "a hidden file does not show by being named as a package manager's settings" {
    plant $'token = 1\nSECRET' .aws/credentials
    plant $'password=1\nexport STRIPE_KEY=SECRET' .profile
    export PIP_CONFIG_FILE=~/.aws/credentials UV_CONFIG_FILE=~/.profile
    assert_all_hidden 2
}

@test "a package manager's settings keep an ssh user and a reference to a variable" {
    plant 'index = "ssh://git@ok.test/index"' .cargo/config.toml
    plant 'registry = { token = "$MY_TOKEN", url = "https://me:${MY_TOKEN}@ok.test" }' .config/.bunfig.toml
    plant '<add key="ClearTextPassword" value="%MY_TOKEN%" />' .nuget/NuGet/NuGet.Config
    show='cd; cat .cargo/* .config/.bunfig.toml .nuget/*/*'
    assert_equal "$(S "$show")" "$(bash -c "$show")"
}

@test "logins in conda's channels, in proxies and in curl's other options are left out" {
    plant 'channels: [https://ok.test/t/SECRET/main]' .condarc .config/conda/condarc
    plant 'https_proxy = me:SECRET@ok.test:3128' .wgetrc
    plant '-ume:SECRET
proxy-user = "me:SECRET"
--oauth2-bearer SECRET
header = "X-Api-Key: SECRET"
user-agent = "a:b"' .config/curlrc
    assert_all_hidden 4
    assert_equal "$(S 'cd; cat .condarc .wgetrc; tail -n1 .config/curlrc')" \
        $'channels: [https://ok.test/main]\nhttps_proxy = ok.test:3128\nuser-agent = "a:b"'
}

@test "git's settings give no login, and the rest of them holds" {
    local kept='[url "ssh://git@ok.test/"]
    insteadOf = work:
[credential]
    helper = "!f() { echo password=$MY_TOKEN; }; f"
[http]
    extraHeader = X-Trace: on
[alias]
    token = status
[user]
    signingKey = ABCD
[include]
    path = more/git'
    plant "$kept"'
[url "https://me:SECRET@ok.test/"]
    insteadOf = ok:
[github] token = SECRET\
SECRET
# token = SECRET
[http "https://ok.test/"]
    extraHeader = "AUTHORIZATION: basic SECRET"
    proxy = me:SECRET@proxy.test:3128
[credential "https://ok.test"]
    helper = "!f() { echo password=SECRET; }; f"' .gitconfig .gitconfig.bak
    plant $'[sendemail]\r\nsmtpPass = SECRET\r' more/git
    plant $'[remote "up"]\nurl = https://SECRET@ok.test/up' .config/git/config
    export GIT_CONFIG_SYSTEM=$OUTSIDE/system
    plant $'[gitlab]\noauth-token = SECRET' "$GIT_CONFIG_SYSTEM"
    assert_all_hidden 5
    assert_equal "$(S 'git ls-remote --get-url ok:a; git ls-remote --get-url up')" \
        $'https://ok.test/a\nhttps://ok.test/up'
    assert_equal "$(S 'head -n12 ~/.gitconfig')" "$kept"
    assert_equal "$(S 'git config http.https://ok.test/.proxy')" proxy.test:3128
    S 'touch new && git add new && git -c user.name=a -c user.email=a@b commit -qm New'
    files '{"allowRead": ["~/more/git"]}'
    assert_equal "$(found SECRET)" ~/more/git
}

@test "the files of logins that git's settings name are hidden" {
    plant SECRET keys/{a,b,cookies}
    git config --global --add credential.helper 'store --file ~/keys/a'
    git config --global --add credential.helper "store --file=$HOME/keys/b"
    git config --global http.cookieFile '~/keys/cookies'
    assert_all_hidden 3
}

@test "a command's cd into a moved store, or a repository in a harness's, uncovers nothing" {
    plant SECRET "$OUTSIDE"/{codex/config.toml,op/config}
    export CODEX_HOME=$OUTSIDE/codex OP_CONFIG_DIR=$OUTSIDE/op
    mkdir "$CODEX_HOME/skills" && git init -q "$CODEX_HOME/.tmp/plugins"
    plant SECRET .gemini/history/other/file && git init -q ~/.gemini/history/other
    for folder in "$CODEX_HOME"{,/skills,/.tmp/plugins} "$OP_CONFIG_DIR" ~/.gemini/history/other; do
        cd "$folder"
        assert_equal "$(found SECRET 2>/dev/null)" ""
    done
    cd "$CODEX_HOME/skills" && S true
    assert_all_hidden 3
}

@test "a project's variables show nothing more of a moved harness's folder" {
    plant SECRET "$OUTSIDE"/{codex/memories/notes.md,cline/settings.json}
    export CODEX_HOME=$OUTSIDE/codex CLINE_DIR=$OUTSIDE/cline
    for value in "$CODEX_HOME/memories" "$CLINE_DIR"; do
        plant "{\"env\": {\"CLAUDE_CONFIG_DIR\": \"$value\"}}" "$REPO/.claude/settings.json"
        assert_all_hidden 2
    done
}

@test "Claude Code's folder in ~/.config shows what it does elsewhere" {
    plant '{"model": "PLAIN"}' .config/claude/{settings.json,local/claude}
    export CLAUDE_CONFIG_DIR=~/.config/claude
    assert_equal "$(found PLAIN | wc -l)" 2
}

@test "the folder that a preset gives a harness is hidden from other commands" {
    plant SECRET .local/state/sbxsh/{claude/.credentials.json,codex/sessions/a}
    assert_all_hidden 2
    assert_equal "$(sandbox '{"presets": ["codex"]}' && found SECRET)" ~/.local/state/sbxsh/codex/sessions/a
}

@test "a file that a link in a store leads to is hidden, but for public settings in the workspace" {
    plant SECRET "$OUTSIDE/kube" "$REPO/key"
    plant PLAIN "$REPO/ssh_config"
    chmod 600 key && chmod 644 ssh_config && mkdir -p ~/.kube ~/.ssh
    ln -s "$OUTSIDE/kube" ~/.kube/config && ln -s "$REPO"/{key,ssh_config} /usr/bin/env ~/.ssh
    assert_all_hidden 4 # each by its name and by its link
    S 'env grep -q PLAIN ssh_config'
    files '{"allowRead": ["~/.kube"]}'
    assert_equal "$(S 'cat ~/.kube/config')" SECRET
}

@test "a variable that holds a key's own text, not its path, stops no command" {
    GOOGLE_CREDENTIALS="{\"key\": \"$(printf 'x%.0s' {1..5000})\"}" S true
}

@test "a login shell that sources ~/.env starts without a complaint" {
    plant 'export MY_TOKEN=SECRET' .env
    plant '[ -f ~/.env ] && . ~/.env' .profile
    assert_equal "$(sbxsh -lc 'echo "ran$MY_TOKEN"' 2>&1)" ran
}

@test "git's settings in a repository of dotfiles give no login, and no commit drops it" {
    git config --global github.token SECRET
    mv ~/.gitconfig gitconfig && ln -s "$REPO/gitconfig" ~/.gitconfig
    git add gitconfig && git commit -qm Settings
    assert_all_hidden 2 # by its name and by its link
    assert_equal "$(S 'git add -A && git status --short')" ""
}

@test "git's settings hold without their logins where the home is veiled" {
    git config --global github.token SECRET && git config --global my.name plain
    SETTINGS='{"permissions": {"blockReadsOutsideWorkingDirectories": true}}'
    assert_equal "$(S 'git config my.name; git config github.token; true')" plain
}

@test "the files that editors keep beside a store are hidden" {
    mkdir -p ~/.config
    echo secret | tee ~/.netrc.swp ~/'#.netrc#' >~/.config/.hub.swo
    echo plain >~/.notes.swp
    assert_equal "$(S 'cat ~/.netrc.swp ~/\#.netrc# ~/.config/.hub.swo ~/.notes.swp 2>/dev/null')" plain
}
