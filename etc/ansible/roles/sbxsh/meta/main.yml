---
galaxy_info:
  role_name: sbxsh
  author: The sbxsh developers
  description: Installs sbxsh, ships its policy and enrols accounts
  license: MIT
  min_ansible_version: "2.14"
  platforms:
    - name: Debian
      versions: [bookworm]
dependencies: []
