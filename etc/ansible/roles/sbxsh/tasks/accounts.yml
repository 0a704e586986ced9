---
- name: Make the accounts that are missing
  ansible.builtin.user:
    name: "{{ item.name }}"
  loop: "{{ sbxsh_enrolled }}"
  register: sbxsh_users

- name: Enrol or unenrol each group
  ansible.builtin.command:
    argv: >-
      {{ ["/usr/bin/sbxctl"]
         + (["unenroll"] if not item.enrolled | default(true) | bool
            else ["enroll", "--keep-shell"] if item.keep_shell | default(false) | bool
            else ["enroll"])
         + ["--group", item.name] }}
  loop: "{{ sbxsh_groups }}"
  register: sbxsh_result
  changed_when: sbxsh_result.stdout_lines | reject("search", " is (already|not) enrolled") | list | length > 0
  failed_when: sbxsh_result.rc != 0 and "none was enrolled by that name" not in sbxsh_result.stderr

- name: Enrol or unenrol each account
  ansible.builtin.command:
    argv: >-
      {{ ["/usr/bin/sbxctl"]
         + (["unenroll"] if item not in sbxsh_enrolled
            else ["enroll", "--keep-shell"] if item.keep_shell | default(false) | bool
            else ["enroll"])
         + [item.name] }}
  loop: "{{ sbxsh_accounts }}"
  register: sbxsh_result
  changed_when: sbxsh_result.rc == 0 and sbxsh_result.stdout is not search(" is (already|not) enrolled")
  failed_when: sbxsh_result.rc != 0 and "none was enrolled by that name" not in sbxsh_result.stderr

# sbxctl enroll starts it only through systemd.
- name: Start the daemon where nothing has
  ansible.builtin.command:
    cmd: >-
      /sbin/start-stop-daemon --start --oknodo --pidfile /run/sbxsh/lock --name sbxpolicyd
      --startas /usr/sbin/sbxpolicyd
  register: sbxsh_result
  changed_when: "'already running' not in sbxsh_result.stdout"
  when: sbxsh_needs_daemon | bool

- name: See that the daemon has taken the policy
  ansible.builtin.command: /usr/bin/sbxctl reload
  changed_when: false
  when: sbxsh_needs_daemon | bool

# As the account, so that a link in its home leads nowhere that it could not go itself.
- name: Set the accounts' ssh keys
  ansible.builtin.command:
    argv:
      - /sbin/runuser
      - --user={{ item.item.name }}
      - --
      - sh
      - -ec
      - |
        umask 077; keys=$(cat); mkdir -p "$0"; cd "$0"
        [ "$(cat authorized_keys 2>/dev/null)" != "$keys" ] || exit 0
        printf '%s\n' "$keys" >authorized_keys.new; mv authorized_keys.new authorized_keys; echo written
      - "{{ item.home }}/.ssh"
    stdin: "{{ item.item.ssh_keys | join('\n') }}\n"
  loop: "{{ sbxsh_users.results }}"
  loop_control:
    label: "{{ item.item.name }}"
  register: sbxsh_result
  changed_when: sbxsh_result.stdout == "written"
  when: item.item.ssh_keys is defined and not ansible_check_mode
