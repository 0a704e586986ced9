---
sbxsh_enrolled: >-
  {{ sbxsh_accounts | rejectattr("enrolled", "defined") | list
     + sbxsh_accounts | selectattr("enrolled", "defined") | selectattr("enrolled", "truthy", true) | list }}

# The files in policy.d that this role has written, one a line. It removes no others.
sbxsh_manifest: /etc/sbxsh/.shipped-by-ansible

sbxsh_needs_daemon: >-
  {{ sbxsh_enrolled | length > 0
     or sbxsh_groups | map(attribute="enrolled", default=true) | map("bool") | select | list | length > 0 }}
