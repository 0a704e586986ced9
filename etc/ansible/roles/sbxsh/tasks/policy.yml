---
- name: Name the policy's files
  ansible.builtin.set_fact:
    sbxsh_files: >-
      {{ ([["policy.conf", sbxsh_policy]] if sbxsh_policy else [])
         + (sbxsh_policy_d or []) | map("basename") | map("regex_replace", "[.]j2$", "")
           | map("regex_replace", "^", "policy.d/") | zip(sbxsh_policy_d or []) | list }}

- name: Refuse a name that sbxsh would not read, or that it saves approvals under
  ansible.builtin.assert:
    that: item[0] is search("(^|/)[^./][^/]*[.]conf$") and item[0] != "policy.d/approved.conf"
    fail_msg: "{{ item[1] }} must be named NAME.conf or NAME.conf.j2, and not approved.conf"
    quiet: true
  loop: "{{ sbxsh_files }}"

# All are checked before any is shipped, so a bad file leaves the host's policy whole.
- name: Check each file
  ansible.builtin.shell:
    cmd: |
      folder=$(mktemp -d) && trap 'rm -rf "$folder"' EXIT && cd "$folder" || exit
      cat >{{ item[0] | basename | quote }} && /usr/bin/sbxctl check ./*.conf
    stdin: "{{ lookup('ansible.builtin.template', item[1], convert_data=false) }}"
  loop: "{{ sbxsh_files }}"
  changed_when: false
  check_mode: false
  when: not (ansible_check_mode and sbxsh_copied is changed)

- name: Read which files earlier runs have shipped
  ansible.builtin.command: cat {{ sbxsh_manifest }}
  register: sbxsh_shipped
  changed_when: false
  failed_when: sbxsh_shipped.rc != 0 and "No such file" not in sbxsh_shipped.stderr
  check_mode: false
  environment:
    LC_ALL: C

- name: Name the drop-ins
  ansible.builtin.set_fact:
    sbxsh_drop_ins: "{{ sbxsh_files | map('first') | select('match', 'policy[.]d/') | list }}"

# Before they are written, so that a run which is cut short leaves none that is not on the list.
- name: Add the new ones to that list
  ansible.builtin.copy:
    content: "{{ (sbxsh_shipped.stdout_lines + sbxsh_drop_ins) | select | unique | sort | join('\n') }}\n"
    dest: "{{ sbxsh_manifest }}"
    mode: "0644"
  when: sbxsh_policy_d is not none

- name: Write each file
  ansible.builtin.template:
    src: "{{ item[1] }}"
    dest: /etc/sbxsh/{{ item[0] }}
    owner: root
    group: root
    mode: "0644"
  loop: "{{ sbxsh_files }}"

- name: Remove the shipped files that are no longer listed
  ansible.builtin.file:
    path: /etc/sbxsh/{{ item }}
    state: absent
  loop: "{{ sbxsh_shipped.stdout_lines | select('match', 'policy[.]d/[^/]+[.]conf$') | difference(sbxsh_drop_ins) }}"
  when: sbxsh_policy_d is not none and item != "policy.d/approved.conf"

- name: Take those off the list
  ansible.builtin.copy:
    content: "{{ sbxsh_drop_ins | unique | sort | join('\n') }}\n"
    dest: "{{ sbxsh_manifest }}"
    mode: "0644"
  when: sbxsh_policy_d is not none
