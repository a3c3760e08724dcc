---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: hccn

- name: Leave a host that has no ports to set or check
  ansible.builtin.meta: end_role
  when: not __hccn_plan.has_work and __hccn_plan.checked | length == 0

- name: Set the RoCE ports
  ansible.builtin.include_tasks: set.yml
  when: __hccn_plan.has_work

# The vllm role checks the hosts of a service that spans them, so that all their faults are told at once.
- name: Check the RoCE network
  ansible.builtin.include_tasks: check.yml
  when: __hccn_plan.checked | length > 0 and not ansible_facts.provision_plan.vllm.groups | default([])
