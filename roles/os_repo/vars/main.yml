---
__os_repo_disc: "{{ ansible_facts.provision_plan.packages.disc }}"
__os_repo_mounts: >-
  {{ __os_repo_disc is not none
     and (__os_repo_disc.src is not none or __os_repo_disc.path != ansible_facts.npu_host.in_order.disc) }}
