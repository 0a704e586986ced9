---
- name: Install from the host's sources
  ansible.builtin.apt:
    name: sbxsh
  when: not sbxsh_package

- name: Copy the package
  ansible.builtin.copy:
    src: "{{ sbxsh_package }}"
    dest: /var/cache/sbxsh.deb
    mode: "0644"
  register: sbxsh_copied
  when: sbxsh_package | length > 0

- name: Install the copy
  ansible.builtin.apt:
    deb: /var/cache/sbxsh.deb
  when: sbxsh_package | length > 0 and not (ansible_check_mode and sbxsh_copied is changed)
