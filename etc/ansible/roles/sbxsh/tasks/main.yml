---
# In this order, no account has a key before it is confined, and none is confined by an older policy.

- name: Install the package
  ansible.builtin.import_tasks: package.yml

- name: Ship the policy
  ansible.builtin.import_tasks: policy.yml

- name: Enrol the accounts
  ansible.builtin.import_tasks: accounts.yml
