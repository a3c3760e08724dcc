---
- name: Take each host to a verified LLM endpoint
  # upgrade.yml imports this play with turns. Otherwise all hosts go at once.
  hosts: "{{ __rollout_turns.hosts | default('all') }}"
  serial: "{{ __rollout_turns.sizes | default(0) }}"
  become: true
  gather_facts: false
  # Whatever ansible.cfg says, one host's failure does not abandon another in the middle of a change.
  any_errors_fatal: false
  vars:
    # Ansible's own wrappers call sudo, mkdir and sleep by name, and an SSH login may have an empty PATH.
    ansible_shell_executable: /usr/bin/env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin /bin/sh
  pre_tasks:
    - name: Wait for this host's turn
      ansible.builtin.import_role:
        name: npuops.provision.rollout
        tasks_from: turn
      when: __rollout_turns is defined
      tags: [always]

    # The roles then use this plan, so the host is not inspected twice.
    - name: Check the host again for the upgrade, since its turn may have been long in coming
      npuops.provision.preflight:
        rollout: upgrade
      when: __rollout_turns is defined
      tags: [always]
  # Preflight checks all roles' variables against their specs at once, so Ansible need not do so role by role.
  tasks:
    - name: Check the host, and plan the work
      ansible.builtin.import_role: {name: npuops.provision.preflight, rolespec_validate: false}
      tags: [always, preflight]

    # First, so that a later failure leaves the host reachable.
    - name: Keep the tunnel up
      ansible.builtin.import_role: {name: npuops.provision.cloudflared, rolespec_validate: false}
      tags: [cloudflared]

    - name: Keep a board reachable
      ansible.builtin.import_role: {name: npuops.provision.edge_board, rolespec_validate: false}
      tags: [edge_board]

    - name: Offer packages without a network
      ansible.builtin.import_role: {name: npuops.provision.os_repo, rolespec_validate: false}
      tags: [os_repo]

    - name: Install what builds the driver
      ansible.builtin.import_role: {name: npuops.provision.toolchain, rolespec_validate: false}
      tags: [toolchain]

    - name: Bring the NPUs up
      ansible.builtin.import_role: {name: npuops.provision.npu_driver, rolespec_validate: false}
      tags: [npu_driver]

    - name: Address the RoCE ports
      ansible.builtin.import_role: {name: npuops.provision.hccn, rolespec_validate: false}
      tags: [hccn]

    - name: Install CANN
      ansible.builtin.import_role: {name: npuops.provision.cann, rolespec_validate: false}
      tags: [cann]

    - name: Run Docker
      ansible.builtin.import_role: {name: npuops.provision.docker_engine, rolespec_validate: false}
      tags: [docker_engine]

    - name: Bring the models
      ansible.builtin.import_role: {name: npuops.provision.models, rolespec_validate: false}
      tags: [models]

    # Before llama.cpp, because it takes memory from Linux.
    - name: Serve on the BPU
      ansible.builtin.import_role: {name: npuops.provision.rdk_llm, rolespec_validate: false}
      tags: [rdk_llm]

    - name: Convert ONNX models
      ansible.builtin.import_role: {name: npuops.provision.om_models, rolespec_validate: false}
      tags: [om_models]

    - name: Serve with vLLM
      ansible.builtin.import_role: {name: npuops.provision.vllm, rolespec_validate: false}
      tags: [vllm]

    - name: Build ascend-blas
      ansible.builtin.import_role: {name: npuops.provision.ascend_blas, rolespec_validate: false}
      tags: [ascend_blas]

    - name: Serve with llama.cpp
      ansible.builtin.import_role: {name: npuops.provision.llama_cpp, rolespec_validate: false}
      tags: [llama_cpp]

    # Last, so that its failure keeps no model from being served.
    - name: Export the NPUs' metrics
      ansible.builtin.import_role: {name: npuops.provision.npu_exporter, rolespec_validate: false}
      tags: [npu_exporter]
  post_tasks:
    # Tags may have left out the roles that prove them.
    - name: End this host's turn only once its services answer
      ansible.builtin.import_role:
        name: npuops.provision.rollout
        tasks_from: prove
      when: __rollout_turns is defined
      tags: [always]

    - name: List this host's scrape targets for Prometheus
      npuops.provision.scrape_targets:
        file: "{{ provision_targets_file }}"
        components: "{{ ansible_facts.provision_plan.scrape_targets }}"
        seated: "{{ provision_cluster.orders[inventory_hostname].services | default([]) }}"
        address: "{{ provision_targets_address | default(omit, true) }}"
        labels: "{{ provision_targets_labels | default({}, true) }}"
      when: ansible_facts.provision_plan.scrape_targets | default({}) | length > 0
      register: provision_targets_result
      tags: [always]

    - name: Summary
      npuops.provision.summary:
        proofs: >-
          {{ vllm_proofs.results | default([]) + rdk_llm_proofs.results | default([])
             + llama_cpp_proofs.results | default([]) + llama_cpp_benchmarks.results | default([]) }}
        replaced: "{{ models_replaced | default([]) }}"
        rows: >-
          {{ cloudflared_result.summary | default([]) + npu_exporter_result.summary | default([])
             + provision_targets_result.summary | default([]) + hccn_repairs | default([]) }}
      tags: [always]
