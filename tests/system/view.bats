#!/usr/bin/env bats
# A running session's view follows the host's files, the host's mounts and the policy.

load helpers

setup() {
    common_setup
    mkdir "$TEST_FOLDER/policy"
    SETTINGS=$TEST_FOLDER/policy/settings.json
    files '{}'
}

policy() {
    echo "{\"sandbox\": $1}" >"$SETTINGS.new" && mv "$SETTINGS.new" "$SETTINGS"
}

files() {
    policy "{\"filesystem\": $1}"
}

# Starts a shell inside, which `ask` has run a line. No new command is needed for that.
start_shell() {
    mkfifo "$REPO/lines"
    S "$1"'; (exec 7<>"$0/lines"; while read -ru 7 line; do eval "$line" >"$0/part" 2>&1; mv "$0/part" "$0/answer"; done) &>/dev/null &' "$REPO"
}

ask() {
    rm -f "$REPO/answer"
    echo "$1" | timeout 20 tee "$REPO/lines" >/dev/null
    wait_for test -e "$REPO/answer" && cat "$REPO/answer"
}

answers() {
    [[ $(ask "$1") == *"$2"* ]]
}

has_unread_message() {
    as_root ss -Hxp | grep -E "^u_seq +ESTAB +[1-9].*pid=$1,fd=3"
}

volume() {
    as_root mount -t tmpfs -o "uid=$UID" volume "$1"
    at_teardown as_root umount --quiet "$1"
}

@test "after the host replaces files in the home, a server's socket still answers and lsof finds it" {
    echo old >~/.lesskey
    S 'tmux -S here new -d "python3 -m http.server 8000"'
    wait_for S 'curl -fsS localhost:8000/README.md'
    echo new >~/next && mv ~/next ~/.lesskey && mkdir ~/added
    assert_equal "$(S 'cat ~/.lesskey')" new
    assert_has "$(S 'tmux -S here ls' <"$SETTINGS")" "1 windows"
    assert_equal "$(S 'readlink /proc/$(pgrep -x python3)/cwd; ss -ltnp | grep -c python3' | xargs)" "$REPO 1"
}

@test "a running shell sees what the host adds, replaces and removes in the home, but no new credential" {
    echo old | tee ~/gone >~/notes
    start_shell true
    git config --global user.name Renamed
    mkdir -p ~/.config/{gh,tool} && echo SECRET | tee ~/.netrc ~/.netrc.bak >~/.config/gh/hosts.yml
    echo plain >~/.config/tool/settings && ln -s notes ~/link && rm ~/gone
    wait_for answers 'git config user.name; cat ~/.config/tool/settings ~/link; ls -I go ~' $'Renamed\nplain\nold\nlink\nnotes\nrepo'
    refute_has "$(ask 'cat ~/.netrc ~/.netrc.bak ~/.config/gh/hosts.yml')" SECRET
}

@test "a secret that the host makes while a command is on its way never shows to it" {
    S true
    init=$(pgrep -nx sbxsh-init)
    supervisor=$(pgrep -nx sbxsh-session)
    home=/proc/$(pgrep -nx sbxsh-spawner)/root$HOME
    has_caught_up() { ! has_unread_message "$init" && [[ $(ps -o state= "$init") == S ]]; }
    for round in idle busy; do
        kill -STOP "$init"
        background S 'cat ~/{.,}"$0"_history >"$0" 2>&1; true' "$round"
        # The supervisor has found the plan current, and passed the command on.
        wait_for has_unread_message "$init"
        # Else its next plan could cover the file before the command gets to read it.
        kill -STOP "$supervisor"
        echo SECRET >~/".${round}_history" && echo plain >~/"${round}_history"
        kill -CONT "$init"
        wait_for has_caught_up
        names=$(as_root ls -A "$home")
        kill -CONT "$supervisor"
        refute_has "$names" ".${round}_history"
        wait "$PID"
        assert_has "$(<"$round")" plain
        refute_has "$(<"$round")" SECRET
        keep_session
    done
}

@test "a file of the home shows, in the place of a folder that the host made around a grant" {
    files '{"allowWrite": ["~/outer/inner"]}'
    keep_session
    mkdir -p ~/outer/inner
    S 'touch ~/outer/inner/new'
    rm -r ~/outer && echo text >~/outer
    assert_equal "$(S 'cat ~/outer' 2>/dev/null)" text
}

@test "a home below /tmp shows a running shell a new file, and no new credential" {
    export HOME=$BATS_TEST_TMPDIR/home
    mkdir -p ~/.config
    start_shell true
    init=$(pgrep -nx sbxsh-init)
    kill -STOP "$init"
    mkdir ~/.config/stripe && echo SECRET | tee ~/.psql_history ~/.config/stripe/config.toml >~/.netrc
    look='cat ~/.psql_history ~/.config/stripe/config.toml ~/.netrc ~/notes'
    seen=$(ask "$look")
    kill -CONT "$init"
    refute_has "$seen" SECRET
    echo plain >~/notes
    wait_for answers "$look" plain
    refute_has "$(ask "$look")" SECRET
}

@test "a start-up file that the host replaces or adds shows no secret, also while init is stopped" {
    mkdir -p ~/.config/fish/conf.d "$OUTSIDE/shell"
    echo ". $OUTSIDE/shell/more.sh" >~/.profile && echo 'A=old' >"$OUTSIDE/shell/more.sh"
    start_shell true
    init=$(pgrep -nx sbxsh-init)
    kill -STOP "$init"
    echo 'A=new MY_TOKEN=SECRET0123456789' >"$OUTSIDE/next" && mv "$OUTSIDE/next" "$OUTSIDE/shell/more.sh"
    printf 'set -x MY_TOKEN SECRET0123456789\nset -x B added\n' >~/.config/fish/conf.d/keys.fish
    look="cat $OUTSIDE/shell/* ~/.config/fish/conf.d/*"
    seen=$(ask "$look")
    kill -CONT "$init"
    assert_has "$seen" A=old
    refute_has "$seen" SECRET
    wait_for answers "$look" added
    assert_has "$(ask "$look")" A=new
    refute_has "$(ask "$look")" SECRET
}

@test "git finds its repository from a subfolder, though a folder between them holds a secret" {
    mkdir sub && echo SECRET >.env && cd sub
    files '{"denyRead": ["'"$REPO"'/.env"]}'
    assert_equal "$(S 'git rev-parse --show-toplevel')" "$REPO"
}

@test "a file of the home is never missing while the host replaces it" {
    echo 0 >~/notes
    background S 'touch ready; until [ -e stop ]; do read -r line <~/notes && echo "$line" || echo missing; done | uniq >seen'
    wait_for test -e ready
    for round in 1 2 3 4 5; do
        echo "$round" >~/next && mv ~/next ~/notes
        assert_equal "$(S 'cat ~/notes')" "$round"
    done
    touch stop
    wait "$PID"
    refute_has "$(<seen)" missing
}

@test "a new denyRead reaches a running shell, and ends the processes that hold the file" {
    mkdir "$OUTSIDE/folder" && echo SECRET | tee "$OUTSIDE"/{open,mapped,shut,later} >"$OUTSIDE/folder/key"
    start_shell true
    S 'cd "$0"; (exec -a by-file sleep 100 <open) &
        python3 -c "import ctypes, time; file = open(\"shut\"); ctypes.CDLL(None).prctl(4, 0); time.sleep(100)" &
        python3 -c "import ctypes, os, time; fd = os.open(\"mapped\", 0)
ctypes.CDLL(None).mmap(0, 1, 1, 2, fd, 0); os.close(fd); time.sleep(100)" &
        cd folder; (exec -a by-folder sleep 100) &' "$OUTSIDE" &>/dev/null
    wait_for bash -c '(($(pgrep -f "time.sleep" | xargs -I @ cat /proc/@/wchan | grep -o sleep | wc -l) == 2))'
    assert_equal "$(ask "cat $OUTSIDE/later")" SECRET
    files "{\"denyRead\": [\"$OUTSIDE/open\", \"$OUTSIDE/mapped\", \"$OUTSIDE/shut\", \"$OUTSIDE/folder\", \"$OUTSIDE/later\"]}"
    wait_for not pgrep -f '^(by-file|by-folder|python3 -c)'
    wait_for answers "cat $OUTSIDE/later" "Permission denied"
    run S true
    for name in open mapped shut folder; do
        assert_output_has "which was using $OUTSIDE/$name: policy now hides it"
    done
}

@test "a grant that is taken back ends its writers, and leaves a shell in it reading" {
    files "{\"allowWrite\": [\"$OUTSIDE\"]}"
    start_shell "cd $OUTSIDE"
    S '(exec -a writer sleep 100 >>"$0/log") 2>/dev/null &' "$OUTSIDE"
    wait_for pgrep -f ^writer
    assert_equal "$(ask 'echo kept >file; cat file')" kept
    files '{}'
    wait_for not pgrep -f ^writer
    wait_for answers 'touch new' "Read-only file system"
    assert_equal "$(ask 'cat file; pwd -P' | xargs)" "kept $OUTSIDE"
    files "{\"allowWrite\": [\"$OUTSIDE\"]}"
    S 'touch "$0/again"' "$OUTSIDE"
}

@test "a script in the host's /tmp runs on while policy changes and other commands come" {
    echo 'touch ready; until [ -e go ]; do sleep 0.02; done; cat "$0" >/dev/null' >"$BATS_TEST_TMPDIR/script"
    background sbxsh --settings "$SETTINGS" "$BATS_TEST_TMPDIR/script"
    wait_for test -e ready
    files "{\"allowWrite\": [\"$OUTSIDE\"]}"
    S 'touch "$0/new" go' "$OUTSIDE"
    wait "$PID"
}

@test "a workspace that the host has replaced stays whole when the old one is removed" {
    keep_session
    mv "$REPO" ~/old && make_repo "$REPO" && cd "$REPO"
    background S 'touch ready; until [ -e go ]; do sleep 0.02; done; cp README.md copy'
    wait_for test -e ready
    rm -rf ~/old && touch go
    wait "$PID"
    assert_exists copy
}

@test "the names in a running command's folder stay protected when another starts elsewhere, until it ends" {
    export SBXSH_WORKSPACE=$REPO
    mkdir sub
    cd sub
    background S 'touch ready; until [ -e go ]; do sleep 0.02; done; touch plain .mcp.json'
    wait_for test -e ready
    cd "$REPO"
    keep_session
    touch sub/go
    not wait "$PID"
    assert_equal "$(ls -A sub)" $'go\nplain\nready'
    mkdir other
    env --chdir other sbxsh --settings "$SETTINGS" -c 'touch ../sub/.mcp.json'
}

@test "a new denyWrite ends a process that has the file open for writing, and no reader" {
    S '(exec -a writer sleep 100 >>log) 2>/dev/null & (exec -a reader sleep 100 <README.md) &>/dev/null &'
    wait_for pgrep -f ^writer
    files '{"denyWrite": ["'"$REPO"'/log", "'"$REPO"'/README.md"]}'
    wait_for not pgrep -f ^writer
    S 'pgrep -f ^reader'
}

@test "a shell whose folder a change of policy has mounted over gets later covers too" {
    mkdir "$OUTSIDE/sub" && echo SECRET | tee "$OUTSIDE/sub/key" >.env
    start_shell "cd $OUTSIDE"
    files "{\"allowWrite\": [\"$OUTSIDE\"]}"
    S 'touch "$0/new"' "$OUTSIDE"
    assert_equal "$(ask 'cat sub/key')" SECRET
    files "{\"allowWrite\": [\"$OUTSIDE\"], \"denyRead\": [\"$OUTSIDE/sub/key\"]}"
    wait_for answers 'cat sub/key' "Permission denied"
    echo SECRET >"$OUTSIDE/next" && mv "$OUTSIDE/next" "$OUTSIDE/sub/key"
    wait_for answers 'cat sub/key' "Permission denied"
}

@test "a shell in a folder that stays granted gets nowhere by .. once those above are hidden" {
    mkdir -p "$OUTSIDE/a/b" && echo SECRET | tee "$OUTSIDE/key" >"$OUTSIDE/a/key"
    files "{\"allowWrite\": [\"$OUTSIDE/a/b\"]}"
    start_shell "cd $OUTSIDE/a/b"
    assert_equal "$(ask 'cat ../key')" SECRET
    shell=$(ask 'echo $BASHPID')
    files "{\"allowWrite\": [\"$OUTSIDE/a/b\"], \"denyRead\": [\"$OUTSIDE/a\"]}"
    wait_for answers 'cat ../key' "No such file"
    files "{\"allowWrite\": [\"$OUTSIDE/a/b\"], \"denyRead\": [\"$OUTSIDE\"]}"
    run S "cat /proc/$shell/cwd/{..,../..}/key"
    assert_ran_and_failed
    refute_output_has SECRET
}

@test "a process is ended if .. would lead it into a folder that policy now hides" {
    mkdir -p "$OUTSIDE/a/b"
    files "{\"allowWrite\": [\"$OUTSIDE/a/b\"]}"
    S 'cd "$0/a/b"; sleep 100 &>/dev/null &' "$OUTSIDE"
    wait_for pgrep -x sleep
    files "{\"allowWrite\": [\"$OUTSIDE/a/b\"], \"denyRead\": [\"$OUTSIDE\"]}"
    run S 'pgrep -x sleep'
    assert_ran_and_failed
    assert_output_has "ended sleep, which was using $OUTSIDE/a: policy now hides it"
}

@test "after any changes of files and policy, a joining command sees what a new sandbox does" {
    for seed in 1 2; do
        mkdir "$OUTSIDE/$seed"
        python3 "$BATS_TEST_DIRNAME/view/compare.py" "$OUTSIDE/$seed" "$SETTINGS" "$seed" 20
    done
}

@test "ports that policy adds and removes open and close in a running session" {
    S 'nohup python3 -m http.server 8123 >/dev/null 2>&1 &'
    wait_for S 'curl -fsS localhost:8123/README.md'
    not curl -fsS localhost:8123/README.md
    policy '{"network": {"publishPorts": [8123]}}'
    wait_for curl -fsS localhost:8123/README.md
    policy '{}'
    wait_for not curl -fsS localhost:8123/README.md
    S 'curl -fsS localhost:8123/README.md'
}

@test "a volume that the host mounts in or on the workspace shows, and so does its unmounting" {
    mkdir "my data" "$OUTSIDE/disk" && touch "my data/beneath"
    keep_session
    volume "my data" && volume "$OUTSIDE/disk"
    touch "$OUTSIDE/disk/file"
    S 'touch "my data/new" && test -e "$0/file" && ! touch "$0/new" 2>/dev/null' "$OUTSIDE/disk"
    assert_equal "$(ls "my data")" new
    as_root umount "my data"
    assert_equal "$(S 'ls "my data"')" beneath
    volume "$REPO" && cd "$REPO"
    S 'touch on-top; pgrep -x sleep'
    assert_equal "$(ls)" on-top
}

@test "a hidden file on a volume that the host mounts is hidden from the start" {
    mkdir data "$OUTSIDE/volume" && echo SECRET | tee "$OUTSIDE/volume/.env" >"$OUTSIDE/volume/plain"
    files '{"denyRead": ["**/.env"]}'
    background S 'touch ready; until [ -e data/plain ]; do cat data/.env; done >seen 2>&1; cat data/.env >>seen 2>&1'
    wait_for test -e ready
    as_root mount --bind "$OUTSIDE/volume" data
    at_teardown as_root umount "$REPO/data"
    not wait "$PID"
    refute_has "$(<seen)" SECRET
    assert_has "$(<seen)" "Permission denied"
}

@test "an idle session lets go of a volume that the host unmounts" {
    volume "$OUTSIDE"
    S 'echo kept >/tmp/note'
    init=$(pgrep -nx sbxsh-init)
    grep -q ' volume ' "/proc/$init/mountinfo"
    as_root umount "$OUTSIDE"
    wait_for gone "$init"
    assert_equal "$(S 'cat /tmp/note')" kept
    # One that came after the session costs it nothing.
    init=$(pgrep -nx sbxsh-init)
    volume "$OUTSIDE"
    S true
    grep -q ' volume ' "/proc/$init/mountinfo"
    as_root umount "$OUTSIDE"
    wait_for not grep -q ' volume ' "/proc/$init/mountinfo"
    not gone "$init"
}

@test "a busy session lets go of a volume that the host unmounts, unless a process is in it" {
    mkdir data
    keep_session
    init=$(pgrep -nx sbxsh-init)
    volume "$REPO/data" && S true
    grep -q '/data .* volume ' "/proc/$init/mountinfo"
    as_root umount data && S true
    not grep -q ' volume ' "/proc/$init/mountinfo"
    volume "$REPO/data" && echo kept >data/file
    start_shell 'cd data'
    as_root umount data
    assert_equal "$(S 'ls data')" ""
    assert_equal "$(ask 'cat file')" kept
    rmdir data && touch ~/change && S true
    refute_has "$(as_root ls -l "/proc/$init/fd")" deleted
}

@test "a hidden folder that the host keeps replacing ends up hidden, with what is allowed in it shown" {
    mkdir -p keys/public
    files "{\"denyRead\": [\"$REPO/keys\"], \"allowRead\": [\"$REPO/keys/public\"]}"
    start_shell true
    for round in {1..20}; do
        rm -r keys && mkdir -p keys/public && echo SECRET >keys/key && echo "open $round" >keys/public/note
    done
    wait_for answers 'cat keys/public/note' "open 20"
    refute_has "$(S 'cat keys/key' 2>&1)$(ask 'cat keys/key')" SECRET
    files '{}'
    wait_for answers 'cat keys/key' SECRET
}

@test "an idle session keeps a little shared memory, and ends rather than keep much" {
    S 'echo kept | tee /tmp/note >/dev/shm/small'
    init=$(pgrep -nx sbxsh-init)
    sleep 1.3
    assert_equal "$(S 'cat /dev/shm/small; mkdir /dev/shm/a; head -c 2M /dev/zero >/dev/shm/a/large')" kept
    wait_for gone "$init"
    assert_equal "$(S 'ls /dev/shm; cat /tmp/note; ipcmk -M 2M >/dev/null' 2>&1)" kept
    wait_for gone "$(pgrep -nx sbxsh-init)"
}

@test "a home of 5,000 entries of every kind reads as it does outside" {
    (cd ~ && mkdir folder{1..2500} && touch file{1..2500} folder7/inner $'odd \n name')
    ln -s nowhere ~/dangling && ln -s folder7 ~/link && mkfifo ~/pipe
    python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).bind(sys.argv[1])' ~/socket
    look='cd; find f* odd* dangling link pipe socket -printf "%p %y %m %l\n" ! -type l -printf "%i %T@\n"
        realpath link/inner folder7/.. dangling; df --output=source folder7 file7'
    assert_equal "$(S "$look" | cksum)" "$(bash -c "$look" | cksum)"
    run S 'touch ~/file7 || touch ~/folder7/new'
    assert_ran_and_failed
}

@test "with inotify used up a hidden file is still covered again, and the user is told" {
    echo SECRET >.env
    files '{"denyRead": ["'"$REPO"'/.env"]}'
    background strace -f -o /dev/null -e inotify_init1 -e inject=inotify_init1:error=EMFILE \
        sbxsh --isolated --settings "$SETTINGS" -c 'touch ready; until [ -e go ]; do sleep 0.02; done; cat .env' &>"$OUTSIDE/said"
    wait_for test -e ready
    echo SECRET >next && mv next .env
    wait_for covered .env
    touch go
    not wait "$PID"
    assert_has "$(<"$OUTSIDE/said")" "inotify is used up"
    refute_has "$(<"$OUTSIDE/said")" SECRET
    refute_has "$(sbxsh --isolated --settings "$SETTINGS" -c true 2>&1)" inotify
}

@test "/dev/stdin opens a passed file that is hidden, nameless, a named pipe or the host's /tmp's, and never one passed for writing" {
    echo text | tee .env "$BATS_TEST_TMPDIR/file" "$OUTSIDE/nameless" >"$OUTSIDE/log"
    files '{"denyRead": ["'"$REPO"'/.env", "'"$OUTSIDE"'/log"]}'
    keep_session
    assert_equal "$(S 'cat /dev/stdin' <.env)" text
    assert_equal "$(S 'cat /dev/stdin' <>.env)" text
    assert_equal "$(S 'cat /dev/stdin' <"$BATS_TEST_TMPDIR/file")" text
    # shellcheck disable=SC2094
    { rm "$OUTSIDE/nameless" && assert_equal "$(S 'cat /dev/stdin')" text; } <"$OUTSIDE/nameless"
    mkfifo "$OUTSIDE/fifo"
    { echo text && wait_for test -e opened; } >"$OUTSIDE/fifo" 3>&- &
    assert_equal "$(S '{ touch opened; cat; } </dev/stdin' <"$OUTSIDE/fifo")" text
    run S 'echo more >>/dev/fd/5; cat /dev/fd/5; cat <>/dev/fd/5; ln -L /dev/fd/5 linked; cat linked' 5>>"$OUTSIDE/log"
    refute_output_has text
    assert_output_has "Permission denied"
    assert_file "$OUTSIDE/log" $'text\nmore'
}

@test "the host's draft of a hidden file is covered before it takes that file's place, and only so long" {
    echo SECRET >.env
    files '{"denyRead": ["'"$REPO"'/.env"]}'
    keep_session
    init=$(pgrep -nx sbxsh-init)
    supervisor=$(pgrep -nx sbxsh-session)
    # The cover comes off when the supervisor has answered.
    kill -STOP "$supervisor"
    echo SECRET | tee .env.example .env.1.tmp >.env.tmp
    wait_for covered .env.tmp
    not covered .env.example
    kill -STOP "$init"
    mv .env.tmp .env
    run as_root cat "/proc/$init/root$REPO/.env"
    kill -CONT "$init" "$supervisor"
    assert_output ""
    assert_equal "$(S 'cat .env.1.tmp .env 2>/dev/null')" SECRET
}
