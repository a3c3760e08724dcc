---
# `-e NAME=VALUE` and an INI inventory can give a mapping as text.
__remove_models: "{{ models | from_yaml if models | default(none) is string else models | default({}) }}"
__remove_bpu_services: >-
  {{ rdk_llm_services | from_yaml if rdk_llm_services | default(none) is string else rdk_llm_services | default({}) }}
__remove_given_by_path: >-
  {{ ((__remove_models or {}).values() | list + (__remove_bpu_services or {}).values() | list)
     | select('mapping') | selectattr('path', 'defined') | map(attribute='path') | select('string') | list }}
