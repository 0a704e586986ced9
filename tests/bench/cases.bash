# What tests/bench/start-up times, each in a repository of its own.

make_repo() {
    git init --quiet --initial-branch main "$1"
    echo "A scratch repository." >"$1/README.md"
    git -C "$1" add README.md
    git -C "$1" -c user.name=Bench -c user.email=bench@ok.test commit --quiet --message "Begin"
}

case_peers() {
    local repo=$HOME/plain
    make_repo "$repo"
    add_case bash bwrap "$repo" "bash -c true"
    add_case bwrap bwrap "$repo" \
        "bwrap --ro-bind / / --bind $repo $repo --unshare-all --proc /proc --dev /dev bash -c true"
    add_case sbxsh bwrap "$repo" "sbxsh -c true"
}

case_denied_files() {
    local repo=$HOME/denied settings
    make_repo "$repo"
    mkdir -p "$repo"/private/{1..100}
    printf '%s\0' "$repo"/private/{1..100}/{1..200} | xargs -0 touch
    settings="{\"sandbox\": {\"filesystem\": {\"denyRead\": [\"$repo/private\"]}}}"
    add_case "sbxsh, 20,000 denied files" sbxsh "$repo" "sbxsh --settings '$settings' -c true"
}

case_worktrees() {
    local repo=$HOME/branched number
    make_repo "$repo"
    for number in {1..300}; do
        git -C "$repo" worktree add --quiet --detach "$HOME/worktrees/$number"
    done
    add_case "sbxsh, 300 worktrees" sbxsh "$repo" "sbxsh -c true"
}

# Bash alone takes a while to read so much, so it is timed too.
case_long_command() {
    local repo=$HOME/long command
    make_repo "$repo"
    printf -v command 'true #%0120000d' 0
    add_case "bash, 120 KB command" bash "$repo" "bash -c '$command'"
    add_case "sbxsh, 120 KB command" sbxsh "$repo" "sbxsh -c '$command'"
}

prepare_cases() {
    case_peers
    case_denied_files
    case_worktrees
    case_long_command
}
