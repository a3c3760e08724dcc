---
- name: Run the services of the inventory, and no others
  npuops.provision.vllm_services:
    services: "{{ __vllm_plan.services }}"
    api_keys: "{{ __vllm_api_keys }}"
    unit: "{{ lookup('ansible.builtin.template', 'npuops-vllm@.service.j2') }}"
    evict: "{{ __vllm_plan.evict }}"
    replaced: "{{ models_replaced | default([]) }}"
    start: "{{ __vllm_plan.start }}"
  when: __vllm_plan.complete
  register: __vllm_applied

- name: Open firewalld for what was asked, and nothing else
  npuops.provision.firewall_ports:
    owner: vllm
    openings: "{{ __vllm_plan.openings }}"
    zone: "{{ provision_firewall_zone | default(omit) }}"
  when: __vllm_plan.openings | length > 0 or not ansible_facts.npu_host.in_order.vllm_ports_closed
