---
# The .deb, as a path on the control machine. If empty, apt installs sbxsh from the host's own sources.
sbxsh_package: ""

# A template for /etc/sbxsh/policy.conf. If empty, that file is left as it is.
sbxsh_policy: ""

# Templates for /etc/sbxsh/policy.d, each named NAME.conf or NAME.conf.j2. A file that the role
# shipped is removed when it leaves the list. Saved approvals and all other files stay.
# If null, the folder is left as it is.
sbxsh_policy_d:

# Each entry has a name, and optionally:
#   keep_shell: true      as in `sbxctl enroll --keep-shell`
#   ssh_keys: [KEY, ...]  the whole of ~/.ssh/authorized_keys
#   enrolled: false       unenrols the account, which then runs unconfined
# An account that does not exist is made. One that is not listed is left as it is.
sbxsh_accounts: []

# Groups to enrol, which must exist. Each entry has a name, and optionally keep_shell and enrolled.
sbxsh_groups: []
