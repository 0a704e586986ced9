# Real tools, against the test host's registries; run by `make test-tools`.

load ../system/helpers
load ../system/managed/helpers

WHEEL=https://ok.test/pypi/greeter-1.0-py3-none-any.whl
PAGE='<body><script>document.body.textContent = "sum " + (1 + 2)</script>'
BROWSER='chromium --headless --no-sandbox --dump-dom'

# usage: provide GUEST... It also puts the tools from npm and conda-forge on PATH.
provide() {
    guest_unpack "$@"
    as_root ln -sf "$GUEST_CACHE"/conda/bin/{uv,uvx,micromamba} "$GUEST_CACHE/tools/node_modules/.bin/pnpm" /usr/bin
    (cd "$SERVER_FILES" && python3 -B "$BATS_TEST_DIRNAME/publish.py")
}
