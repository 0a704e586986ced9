# For the tests of faults and load. `load faults/helpers` comes after `load managed/helpers`.
#
#   stage USER                  gives the account, "plain" or the enrolled "agent", a workspace with
#                               secrets and a policy that masks one, and goes there
#   stage_signing_key           adds a key for the ssh agent, for "plain"
#   sweep STAGE HOW [STRIDE]    see sweep.py. $SWEEP_STRIDE multiplies each stride, and
#                               $SWEEP_OFFSET picks another sample
#   sweep_undo STAGE HOW [STRIDE]   see sweep_undo.py
#   load_test COUNT WIDTH       see load.py

FAULTS=$CHECKOUT/tests/system/faults

faults_host() {
    make_account agent
    make_account plain
    enroll agent
    daemon_start
    forget_enroll_lock
}

# Sessions take it for a draft, and so gain a mount for it a minute later.
forget_enroll_lock() {
    as_root rm /run/sbxsh-enroll.lock
}

stage() {
    STAGED=$1
    as_root chmod 755 "/home/$1" "/home/$1/work"
    as_root find "/home/$1/work" -mindepth 1 -delete
    as_account "$1" sh -c 'git init --quiet work && touch input && echo real | tee .ssh/key >work/.env'
    managed_policy <<'END'
sandbox = {
  workspaces = [ "~/work" ];
  filesystem = { denyRead = [ "~/work/.env" ]; };
  commands = { deny = [ "uname *" ]; };
  network = { allowedDomains = [ "ok.test", "inj.test" ]; tlsTerminate = {}; };
  credentials = { envVars = ( { name = "KEY"; mode = "mask"; injectHosts = [ "inj.test" ]; } ); };
};
END
    cd "/home/$1/work" || return
}

stage_signing_key() {
    as_account "$STAGED" sh -c 'rm -f signing signing.pub; ssh-keygen -q -t ed25519 -N "" -f signing'
    managed_policy policy.d/key.conf <<<'sandbox = {
        credentials = { sshKeys = ( { path = "~/signing"; sign = true; } ); }; };'
}

# The figures go into the report, also of a test that passes.
# shellcheck disable=SC2154 # `run` sets output.
drive() {
    run as_root python3 "$FAULTS/$1.py" "$STAGED" "${@:2}" 3>&-
    assert_success && echo "# ${lines[0]}" >&3
}

sweep() {
    drive sweep "$@"
}

sweep_undo() {
    drive sweep_undo "$@"
}

load_test() {
    drive load "$@"
}
