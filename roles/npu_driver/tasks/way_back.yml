---
- name: Keep the cause, which another failure would overwrite
  ansible.builtin.set_fact:
    __npu_driver_cause: "{{ ansible_failed_result }}"
    __npu_driver_setback: {}

- name: Restore the previous driver and the services
  block:
    - name: Put the previous driver back
      when: __npu_driver_plan.can_restore
      block:
        - name: Stop the services that use the cards, unless other people's work has them too
          npuops.provision.npu_change:
            state: going_back
            restores: "{{ __npu_driver_plan.way_back[0].version | default(omit) }}"
            resume_after: "{{ npu_driver_resume_after }}"
          register: __npu_driver_paused

        - name: Install
          ansible.builtin.import_tasks: install.yml
          vars:
            __npu_driver_packages: "{{ __npu_driver_plan.way_back }}"
            __npu_driver_reboot_owed: "{{ __npu_driver_paused.reboot_required }}"
          when: __npu_driver_paused.held_by | length == 0

    - name: Start every member of a shared service before any is waited for
      npuops.provision.npu_change:
        state: resumed
      when: __npu_driver_seats | length > 0

    - name: Start the services as they were, and have them answer
      npuops.provision.npu_change:
        state: given_up
        timeout: "{{ npu_driver_service_wait }}"
  rescue:
    - name: Keep what failed on the way back
      ansible.builtin.set_fact:
        __npu_driver_setback: "{{ ansible_failed_result }}"

- name: Say what the host is left with
  npuops.provision.npu_setback:
    cause: "{{ __npu_driver_cause }}"
    way_back: "{{ __npu_driver_setback }}"
