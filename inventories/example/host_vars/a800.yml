---
# An Atlas 800I A2 with eight 910B4 cards, on openEuler 24.03 SP3.
provision_allow_reboot: true

models:
  qwen: {modelscope: Qwen/Qwen3.6-35B-A3B}  # The folder Qwen3.6-35B-A3B among the files.

vllm_services:
  qwen:  # Serves the model of its own name.
    cards: all
    # max_model_len, options and env are for this model. Leave them out for another.
    max_model_len: 262144
    options:
      reasoning-parser: qwen3
      enable-auto-tool-choice: true
      tool-call-parser: qwen3_coder
    env:
      VLLM_ALLOW_LONG_MAX_MODEL_LEN: 1
      PYTORCH_NPU_ALLOC_CONF: max_split_size_mb:256
      HCCL_OP_EXPANSION_MODE: HOST
    # To serve other machines too:
    # listen: 0.0.0.0
    # api_key: "{{ vault_qwen_key }}"
    # allow_from: [192.0.2.0/24]
