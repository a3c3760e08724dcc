---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: os_repo

- name: Leave a host that has its packages' source, or needs none
  ansible.builtin.meta: end_role
  when: not __os_repo_mounts and ansible_facts.provision_plan.packages.debs | length == 0

- name: Offer the installation disc to dnf
  when: __os_repo_mounts
  block:
    - name: Deliver the ISO
      npuops.provision.deliver:
        src: "{{ __os_repo_disc.src }}"
        dest: "{{ __os_repo_disc.path }}"
      when: __os_repo_disc.src is not none

    - name: Mount the disc as a repository
      npuops.provision.disc_repo:
        path: "{{ __os_repo_disc.path }}"
        signed_by: "{{ __os_repo_disc.key }}"

- name: Deliver the folder of packages for apt
  npuops.provision.deliver_files:
    src: "{{ ansible_facts.provision_plan.packages.debs }}"
    dest: "{{ ansible_facts.provision_plan.packages.from_folder }}"
  when: ansible_facts.provision_plan.packages.debs | length > 0
