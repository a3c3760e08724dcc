---
__vllm_plan: "{{ ansible_facts.provision_plan.vllm }}"

# A member shares a service with other hosts, or is about to start or stop doing so. The check across hosts finishes
# its services. A worker's has a `head`.
__vllm_is_member: "{{ (__vllm_plan.groups + ansible_facts.npu_host.vllm_groups.seats) | length > 0 }}"
__vllm_orders: "{{ provision_cluster.orders[inventory_hostname] | default({}) }}"
__vllm_services: "{{ __vllm_orders.services | default(__vllm_plan.services) }}"

# The keys stay out of the plan, which is a fact and so appears in verbose output.
# `-e NAME=VALUE` and an INI inventory can give the mapping as text.
__vllm_entries: "{{ (vllm_services | from_yaml if vllm_services is string else vllm_services) or {} }}"
__vllm_api_keys: >-
  {{ dict(__vllm_entries | zip(__vllm_entries.values() | map(attribute='api_key', default='') | map('trim'))) }}
