---
- name: Remove the components, or list what would go
  npuops.provision.remove:
    components: "{{ remove_components }}"
    confirm: "{{ remove_confirm }}"
    allow_lockout: "{{ remove_allow_lockout }}"
    data_dir: "{{ provision_data_dir | default(omit, true) }}"
    spared: "{{ __remove_given_by_path }}"
  register: remove_result

- name: Take what has gone out of Prometheus's scrape targets
  npuops.provision.scrape_targets:
    file: "{{ provision_targets_file }}"
    removed: "{{ remove_result.components | map(attribute='name') }}"
  when: provision_targets_file | default(none) is not none and (remove_result.confirmed or ansible_check_mode)
