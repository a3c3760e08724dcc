---
__llama_cpp_plan: "{{ ansible_facts.provision_plan.llama_cpp }}"
__llama_cpp_started: "{{ __llama_cpp_plan.services if __llama_cpp_plan.start and not ansible_check_mode else [] }}"

# The keys stay out of the plan, which is a fact and so appears in verbose output.
# `-e NAME=VALUE` and an INI inventory can give the mapping as text.
__llama_cpp_entries: >-
  {{ (llama_cpp_services | from_yaml if llama_cpp_services is string else llama_cpp_services) or {} }}
__llama_cpp_api_keys: >-
  {{ dict(__llama_cpp_entries | zip(__llama_cpp_entries.values() | map(attribute='api_key', default='') | map('trim'))) }}
