# The real harnesses, and a scripted model for them to talk to. The throw-away host gives them a
# clean environment and no route to any real host.
#
#   script STEP...      what the model asks for, in turn; see model.py
#   result N            what the harness told the model of step N

source "${BASH_SOURCE[0]%/*}/../system/helpers.bash"
source "${BASH_SOURCE[0]%/*}/../system/interception/servers.bash"

MODEL=$BATS_FILE_TMPDIR/model
KEY=sk-dummy-0123456789abcdef
CLAUDE_ARGUMENTS=(--print --allowedTools Bash Read mcp__probe -- go)
# Codex's own sandbox cannot start inside ours, nor ours inside Codex's.
CODEX_ARGUMENTS=(exec --sandbox danger-full-access --skip-git-repo-check --model scripted go)

start_model() {
    local address modules=$GUEST_CACHE/harnesses/node_modules
    address=$(address_of api.anthropic.com)
    as_root ln -sf "$modules"/@anthropic-ai/claude-code-linux-*/claude /usr/bin/claude
    as_root ln -sf "$modules/@openai/codex/bin/codex.js" /usr/bin/codex
    as_root ip -netns servers address add "$address/24" dev eth0
    as_root nsenter --net=/run/netns/servers sysctl -q net.ipv4.ip_unprivileged_port_start=443
    mkdir "$SITE" "$MODEL"
    cd "$SITE" || return
    certify server -CA "$TEST_CA" -CAkey "$HOST_STATE/servers/ca.key" \
        -addext subjectAltName=DNS:api.anthropic.com,DNS:api.openai.com
    serve python3 -B "$BATS_TEST_DIRNAME/model.py" "$address" "$SITE" "$MODEL"
    wait_for listens api.anthropic.com:443
}

script() {
    local step number=0
    rm -f "$MODEL"/*
    for step; do
        ((++number))
        printf %s "$step" >"$MODEL/step.$number"
    done
}

result() {
    cat "$MODEL/result.$1"
}

keys_heard() {
    sort -u "$MODEL/keys"
}

# A step that Codex carries out itself, with no shell.
patch_adding() {
    printf 'apply_patch <<"END"\n*** Begin Patch\n*** Add File: %s\n+text\n*** End Patch\nEND' "$1"
}
