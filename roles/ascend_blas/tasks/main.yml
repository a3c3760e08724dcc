---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: ascend_blas

- name: Leave a host that has the library, or needs none
  ansible.builtin.meta: end_role
  when: not __ascend_blas_plan.compiles

- name: Install the library
  ansible.builtin.include_tasks: install.yml
