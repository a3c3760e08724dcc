---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: npu_driver

- name: Keep updates from changing the kernel
  npuops.provision.kernel_hold:
    held: "{{ __npu_driver_plan.holds_kernel }}"
  when:
    - __npu_driver_plan.manages_kernel
    - not ansible_facts.npu_host.in_order['kernel_held' if __npu_driver_plan.holds_kernel else 'kernel_free']

- name: Leave a host whose driver and firmware are as wanted
  ansible.builtin.meta: end_role
  when: not __npu_driver_plan.has_work

- name: Bring the NPUs up
  ansible.builtin.include_tasks: bring_up.yml

# Firmware is flashed through a running driver, so a driver that was not live at once takes a second round.
- name: Finish what had to wait for the driver
  ansible.builtin.include_tasks: bring_up.yml
  when: __npu_driver_plan.has_work and not ansible_check_mode
