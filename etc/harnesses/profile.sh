# Written by `sbxctl enroll --keep-shell`, and removed with the last such account.
# Copilot takes its shell from the environment alone.
# shellcheck shell=sh
if grep -qsx keep-shell "/var/lib/sbxsh/enrolled/$(id -u)"; then
    export COPILOT_BASH_PATH='@PREFIX@/libexec/sbxsh/bash' COPILOT_DISABLE_LOGIN_SHELL_ENV=1
    export SBXSH_PIN_WORKSPACE=1
fi
