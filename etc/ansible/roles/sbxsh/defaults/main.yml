---
# The .deb, as a path on the control machine. If empty, apt installs sbxsh from the host's own sources.
sbxsh_package: ""

# A template for /etc/sbxsh/policy.conf. If empty, that file is left as it is.
sbxsh_policy: ""

# Templates for /etc/sbxsh/policy.d, each named NAME.conf or NAME.conf.j2. Any other *.conf in that
# folder is removed, so that a grant goes when its file leaves the list. If null, the folder is left as it is.
sbxsh_policy_d:

# Each entry has a name, and optionally:
#   keep_shell: true      as in `sbxctl enroll --keep-shell`
#   ssh_keys: [KEY, ...]  the whole of ~/.ssh/authorized_keys
#   enrolled: false       unenrols the account, which then runs unconfined
# An account that does not exist is made. One that is not listed is left as it is.
sbxsh_accounts: []
