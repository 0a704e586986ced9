---
sbxsh_enrolled: >-
  {{ sbxsh_accounts | rejectattr("enrolled", "defined") | list
     + sbxsh_accounts | selectattr("enrolled", "defined") | selectattr("enrolled", "truthy", true) | list }}
