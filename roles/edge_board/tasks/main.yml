---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: edge_board

- name: Leave a host that is no board
  ansible.builtin.meta: end_role
  when: not __edge_board_plan.active

- name: Keep SSH logins usable
  npuops.provision.board_access:
    login_memory_percent: "{{ __edge_board_plan.login_memory_percent }}"

- name: Make, resize or remove the swap file
  npuops.provision.board_swap:
    path: "{{ __edge_board_plan.swap.path }}"
    size: "{{ __edge_board_plan.swap.size }}"
  when: __edge_board_plan.swap is not none

- name: Share the cores anew
  ansible.builtin.include_tasks: cores.yml
  when: __edge_board_plan.cores is not none
