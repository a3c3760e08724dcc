---
- name: Check the host, unless this play already has
  npuops.provision.preflight:
    role: cloudflared

- name: Leave a host that has no tunnel to run
  ansible.builtin.meta: end_role
  when: __cloudflared_plan.tunnel is none

- name: Create the tunnel's account
  ansible.builtin.user:
    name: npuops-tunnel
    system: true
    shell: /usr/sbin/nologin
    home: /nonexistent
    create_home: false
  when: not __cloudflared_plan.has_account

- name: Run the tunnel, trying any change beside the old one first
  npuops.provision.tunnel:
    tunnel: "{{ __cloudflared_plan.tunnel }}"
    token: "{{ cloudflared_token }}"
  register: cloudflared_result

- name: Judge the host again, now that the tunnel can say which rules are in force
  npuops.provision.preflight:
    role: cloudflared
    refresh: true
  when: cloudflared_result is changed and not ansible_check_mode
