---
- name: Install what Docker needs from the system
  npuops.provision.os_packages:
    names: "{{ ansible_facts.provision_plan.packages.install.docker_engine }}"
    from_disc: "{{ ansible_facts.provision_plan.packages.from_disc }}"
    from_folder: "{{ ansible_facts.provision_plan.packages.from_folder }}"
  when: ansible_facts.provision_plan.packages.install.docker_engine | length > 0

- name: Install Docker from its static archive
  when: __docker_engine_plan.archive is not none
  block:
    - name: Deliver the archive
      npuops.provision.deliver:
        src: "{{ __docker_engine_plan.archive.src }}"
        dest: "{{ __docker_engine_plan.archive.dest }}"

    - name: Unpack Docker's programs
      npuops.provision.docker_static:
        archive: "{{ __docker_engine_plan.archive.dest }}"

- name: Install the Compose plugin
  npuops.provision.deliver:
    src: "{{ __docker_engine_plan.compose.src }}"
    dest: "{{ __docker_engine_plan.compose.dest }}"
    executable: true
  when: __docker_engine_plan.compose is not none

- name: Deliver the Ascend Docker Runtime's installer
  npuops.provision.deliver:
    src: "{{ __docker_engine_plan.ascend_runtime.src }}"
    dest: "{{ __docker_engine_plan.ascend_runtime.dest }}"
  when: __docker_engine_plan.ascend_runtime is not none
