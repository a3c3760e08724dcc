---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: docker_engine

- name: Leave a host that serves only with llama.cpp without Docker
  ansible.builtin.meta: end_role
  when: not __docker_engine_plan.active

- name: Install what is missing
  ansible.builtin.include_tasks: install.yml
  when: >-
    ansible_facts.provision_plan.packages.install.docker_engine | length > 0
    or [__docker_engine_plan.archive, __docker_engine_plan.compose, __docker_engine_plan.ascend_runtime] is any

- name: Configure and run Docker
  npuops.provision.docker_daemon:
    unit: "{{ lookup('ansible.builtin.template', 'docker.service.j2') if __docker_engine_plan.ours else omit }}"
    options: "{{ docker_engine_options or {} }}"
    data_root: "{{ __docker_engine_plan.data_root }}"
    copy_data_from: "{{ __docker_engine_plan.copy_data_from }}"
    ascend_runtime: "{{ __docker_engine_plan.ascend_runtime or omit }}"
    allow_restart: "{{ docker_engine_allow_restart }}"
  register: __docker_engine_daemon

- name: Judge the host again, now that Docker can say what it has
  npuops.provision.preflight:
    role: docker_engine
    refresh: true
  when:
    - not ansible_check_mode
    - __docker_engine_daemon is changed or __docker_engine_plan.compose is not none
      or not ansible_facts.npu_host.docker.answers
