---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: models

- name: Deliver the models
  npuops.provision.deliver:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
  loop: "{{ __models_plan.deliveries | selectattr('src', 'string') }}"
  loop_control:
    label: "{{ item.dest }}"
  register: __models_delivered

- name: Deliver the models that are split into parts
  npuops.provision.deliver_files:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
  loop: "{{ __models_plan.deliveries | rejectattr('src', 'string') }}"
  loop_control:
    label: "{{ item.dest }}"
  register: __models_delivered_in_parts

- name: Let the host download its own models
  ansible.builtin.include_tasks: download.yml
  when: __models_plan.downloads | length > 0

- name: Tell the services' roles and the summary what is replaced
  ansible.builtin.set_fact:
    models_replaced: >-
      {{ (__models_delivered.results + __models_delivered_in_parts.results + __models_downloads.results | default([]))
         | map(attribute='replaces') | flatten }}

- name: Point the hubs' caches at the large partition
  npuops.provision.model_cache:
    path: "{{ __models_plan.cache_dir }}"
  when: not ansible_facts.npu_host.in_order.model_cache
