---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: toolchain

- name: Leave a host that has the build tools
  ansible.builtin.meta: end_role
  when: ansible_facts.provision_plan.packages.install.toolchain | length == 0

- name: Install the compilers, the installer's tools and the running kernel's headers
  npuops.provision.os_packages:
    names: "{{ ansible_facts.provision_plan.packages.install.toolchain }}"
    from_disc: "{{ ansible_facts.provision_plan.packages.from_disc }}"
    from_folder: "{{ ansible_facts.provision_plan.packages.from_folder }}"
