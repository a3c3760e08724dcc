---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: llama_cpp

- name: Leave a host that neither has nor wants llama.cpp
  ansible.builtin.meta: end_role
  when:
    - __llama_cpp_plan.build is none and not __llama_cpp_plan.has_work
    - ansible_facts.provision_plan.packages.install.llama_cpp | length == 0

- name: Install the build tools
  npuops.provision.os_packages:
    names: "{{ ansible_facts.provision_plan.packages.install.llama_cpp }}"
    from_disc: "{{ ansible_facts.provision_plan.packages.from_disc }}"
    from_folder: "{{ ansible_facts.provision_plan.packages.from_folder }}"
  when: ansible_facts.provision_plan.packages.install.llama_cpp | length > 0

- name: Build llama.cpp, or take a like host's build
  npuops.provision.llama_build:
    build: "{{ __llama_cpp_plan.build }}"
  when: __llama_cpp_plan.build is not none and not __llama_cpp_plan.build.in_place

- name: Serve
  ansible.builtin.include_tasks: serve.yml
  when: __llama_cpp_plan.has_work
