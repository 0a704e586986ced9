---
- name: Name the policy's files
  ansible.builtin.set_fact:
    sbxsh_files: >-
      {{ ([["policy.conf", sbxsh_policy]] if sbxsh_policy else [])
         + (sbxsh_policy_d or []) | map("basename") | map("regex_replace", "[.]j2$", "")
           | map("regex_replace", "^", "policy.d/") | zip(sbxsh_policy_d or []) | list }}

- name: Refuse a name that sbxsh would not read
  ansible.builtin.assert:
    that: item[0] is search("(^|/)[^./][^/]*[.]conf$")
    fail_msg: "{{ item[1] }} must be named NAME.conf or NAME.conf.j2"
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

- name: Write each file
  ansible.builtin.template:
    src: "{{ item[1] }}"
    dest: /etc/sbxsh/{{ item[0] }}
    owner: root
    group: root
    mode: "0644"
  loop: "{{ sbxsh_files }}"

- name: Find the files that are no longer listed
  ansible.builtin.find:
    paths: /etc/sbxsh/policy.d
    patterns: "*.conf"
    file_type: any
  register: sbxsh_found
  when: sbxsh_policy_d is not none

- name: Remove them
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ sbxsh_found.files | default([]) | map(attribute='path') }}"
  when: (item | relpath("/etc/sbxsh")) not in (sbxsh_files | map("first"))
