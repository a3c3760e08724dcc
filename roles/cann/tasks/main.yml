---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: cann

- name: Leave a host that needs no CANN
  ansible.builtin.meta: end_role
  when: not __cann_plan.active

- name: Install what is missing of CANN
  ansible.builtin.include_tasks: install.yml
  when: __cann_plan.installs or __cann_plan.wheels is not none

- name: Give shells and services CANN's environment
  npuops.provision.cann_environment:
  register: __cann_environment

- name: Judge the host again, now that it has CANN
  npuops.provision.preflight:
    role: cann
    refresh: true
  when:
    - not ansible_check_mode
    - __cann_plan.installs or __cann_plan.wheels is not none or __cann_environment is changed
