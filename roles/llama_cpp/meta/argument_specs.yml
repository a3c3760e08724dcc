---
argument_specs:
  main:
    short_description: Build llama.cpp from source, serve GGUF models with it, and prove each endpoint
    description:
      - Builds for CANN, ascend-blas or the CPU, with no network, and again only when its inputs change. Like hosts
        share one build. The programs are in C(/opt/npuops/llama.cpp/current/bin).
      - Runs each service as the unit C(npuops-llama-NAME), as an unprivileged user and within a memory limit. A service
        on cards must show that its weights are on them. A service that leaves the inventory is stopped and removed.
    options:
      llama_cpp_services:
        description: The services, by name. Each has the keys of the C(service) entry.
        type: dict
      llama_cpp_install:
        description: Build llama.cpp even when there is no service.
        type: bool
        default: false
      llama_cpp_source:
        description: A source archive or folder among the files. By default, the archive named like
          C(llama.cpp-TAG.tar.gz) that suits the back end.
        type: str
      llama_cpp_git_ref:
        description: Instead of an archive, a tag or a full commit, which the controller fetches once.
        type: str
      llama_cpp_git_repo:
        description: Where C(llama_cpp_git_ref) is fetched from.
        type: str
        default: https://github.com/ggml-org/llama.cpp.git
      llama_cpp_backend:
        description: V(auto) is CANN on a host whose chips it supports, unless every service has C(cards) set to V(none).
          Elsewhere, as on every board, it is the CPU. V(ascend_blas) uses the NPU of a 310B, and needs the source of
          a fork and the C(ascend_blas) role.
        type: str
        choices: [auto, cann, ascend_blas, cpu]
        default: auto
      llama_cpp_cmake_options:
        description: More CMake options, or other values for the role's own, such as C(SOC_TYPE). A null removes one.
        type: dict
      llama_cpp_jobs:
        description: How many compilers run at once. By default, one for each core that has 2 GiB of free memory.
        type: int
      llama_cpp_share_builds:
        description: Keep each finished build in C(llama.cpp-builds) among the files, and install it on like hosts.
          Those then run programs that another host made.
        type: bool
        default: true
  service:
    short_description: The keys of one entry in llama_cpp_services
    options:
      model:
        description: The name of a GGUF model in C(models). By default, the service's own name.
        type: str
      served_name:
        description: The name that clients ask for. By default, the model's hub ID or else its name.
        type: str
      cards:
        description: The N of each C(/dev/davinciN), as V(all), V([0, 1]) or V(0-3); layers are split over several.
          V(auto) is the first card, or the CPU in a CPU build. V(none) is the CPU.
        type: raw
        default: auto
      npu_layers:
        description: How many layers go to the cards, for a model that does not fit. By default, all.
        type: int
      context:
        description: The context in tokens, such as V(8k). By default 4096, which a board halves, down to 512, until it
          fits.
        type: int
      threads:
        description: CPU threads. By default, llama-server chooses.
        type: int
      batch_size:
        description: The logical batch size. By default, llama-server's.
        type: int
      ubatch_size:
        description: The physical batch size. By default, llama-server's.
        type: int
      lock_memory:
        description: Lock the model in memory, with whichever flag the build takes.
        type: bool
        default: false
      memory_limit:
        description: The size, such as V(12g), at which the service is killed. All services together are always
          limited to 90% of the host's memory, or 80% under 4.5 GiB. On a board it is 75%, or what leaves 1.5 GiB.
        type: str
      metrics:
        description: Serve Prometheus metrics at C(/metrics).
        type: bool
        default: false
      bench:
        description: Run C(llama-bench) in every run, and put its tokens a second in the summary. It loads a second
          copy of the model.
        type: bool
        default: false
      listen:
        description: The address to listen on. Any but loopback needs O(api_key) or O(allow_unauthenticated).
        type: str
        default: 127.0.0.1
      port:
        description: The port to listen on.
        type: int
        default: 8080
      api_key:
        description: The bearer key.
        type: str
      allow_unauthenticated:
        description: Listen beyond loopback with no key.
        type: bool
        default: false
      allow_from:
        description: The addresses and networks for which firewalld or ufw opens the port, or V(any).
        type: list
        elements: str
      options:
        description: More long flags for C(llama-server), written as for a vLLM service. C(webui) set to V(true) turns
          on the web page of a build that has one.
        type: dict
      extra_args:
        description: Words to add to the command as they are, for what O(options) cannot say.
        type: list
        elements: str
      env:
        description: More environment variables. They appear in the unit and in diffs, so keep secrets out.
        type: dict
      start_timeout:
        description: Seconds to wait until the service is healthy. A server that dies ends the wait at once.
        type: int
        default: 1800
      reply_timeout:
        description: Seconds to wait for the proving completion.
        type: int
        default: 180
