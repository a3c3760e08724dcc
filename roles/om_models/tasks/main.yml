---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: om_models

- name: Leave a host that has nothing to convert
  ansible.builtin.meta: end_role
  when: __om_models_plan.conversions | length == 0

- name: Deliver the models that are to be converted
  npuops.provision.deliver:
    src: "{{ item.delivery.src }}"
    dest: "{{ item.delivery.dest }}"
  loop: "{{ __om_models_plan.conversions }}"
  loop_control:
    label: "{{ item.name }}"

- name: Convert them with atc
  npuops.provision.om_model:
    conversion: "{{ item }}"
  loop: "{{ __om_models_plan.conversions }}"
  loop_control:
    label: "{{ item.name }}"
