---
argument_specs:
  main:
    short_description: Gather all that the hosts need into one folder
    description:
      - The role of C(bundle.yml). It fills the first folder of C(provision_files) without reaching the hosts, and
        C(verify.yml) reads the same variables. See L(the bundle's page, bundle.md).
      - The hubs' mirrors and tokens are variables of the role C(models).
    options:
      bundle_arch:
        description: The host's architecture.
        type: str
        choices: [aarch64, x86_64, arm64, amd64]
        default: aarch64
      bundle_chip:
        description: The host's chip, such as V(910b), V(a3), V(310p), V(310b), or V(none). V(auto) is V(none) with
          C(rdk_llm_services), V(310b) where the variables point to an Orange Pi, and otherwise V(910b).
        type: str
        default: auto
      bundle_system:
        description: The host's system. By default V(openEuler-24.03-LTS-SP3), or V(ubuntu-22.04) on a board.
        type: str
      bundle_python:
        description: The version of the host's Python. By default, its system's.
        type: str
      bundle_skip:
        description: The roles whose files this host does not need, such as V(npu_driver) where the driver works.
          V(controller) leaves out the offline controller.
        type: list
        elements: str
        choices:
          [ascend_blas, cann, cloudflared, controller, docker_engine, llama_cpp, models, npu_driver, npu_exporter,
           om_models, os_repo, rdk_llm, vllm]
      bundle_compose_version:
        description: The release of Compose to fetch.
        type: str
        default: 2.40.3
      bundle_cloudflared_version:
        description: The release of cloudflared to fetch.
        type: str
        default: 2026.8.2
      bundle_controller_arch:
        description: The offline controller's architecture. By default, this machine's.
        type: str
      bundle_controller_pythons:
        description: The Python versions that the offline controller may have. By default, this machine's.
        type: list
        elements: str
      bundle_accept_changes:
        description: The files that differ from the manifest on purpose, each by its path within the bundle or its
          absolute path. They are taken as they are now.
        type: list
        elements: str
      bundle_proxy:
        description: The HTTP proxy for all downloads. By default, the environment's.
        type: str
      bundle_pip_index:
        description: The index for wheels. By default, the one that pip is set up with.
        type: str
      bundle_registry_mirrors:
        description: "The URL to pull from, by registry, such as C({quay.io: 'https://mirror.example'})."
        type: dict
      bundle_registry_logins:
        description: C(USER:PASSWORD), by registry. It goes to that registry's mirror, if it has one. Keep it in a vault.
        type: dict
      bundle_docker_url:
        description: The folder that has C(ARCH/docker-VERSION.tgz).
        type: str
        default: https://download.docker.com/linux/static/stable
      bundle_github_url:
        description: GitHub or its mirror, for Compose, cloudflared and oellm_server.
        type: str
        default: https://github.com
      bundle_openeuler_url:
        description: The folder that has C(openEuler-RELEASE/ISO/).
        type: str
        default: https://repo.openeuler.org
      bundle_rdk_url:
        description: The folder that has D-Robotics' C(llm_s100/).
        type: str
        default: https://d-robotics-aitoolchain.oss-cn-beijing.aliyuncs.com
