---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: rdk_llm

- name: Leave a host that neither has nor wants a BPU service
  ansible.builtin.meta: end_role
  when: not __rdk_llm_plan.has_work and __rdk_llm_plan.ion.switch_to is none and not __rdk_llm_plan.ion.reboots

- name: Share the memory between Linux and the BPU
  ansible.builtin.include_tasks: ion.yml
  when: __rdk_llm_plan.ion.switch_to is not none or __rdk_llm_plan.ion.reboots

- name: Serve
  ansible.builtin.include_tasks: serve.yml
  when: __rdk_llm_plan.has_work
