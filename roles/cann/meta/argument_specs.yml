---
argument_specs:
  main:
    short_description: Install or adopt CANN, and give shells and services its environment
    description:
      - Installs the toolkit, the chip's operators and optionally NNAL from their C(.run) files, after the Python
        packages that they need. The installers go on when the connection drops. A CANN that is there is adopted.
      - It does nothing on a host that only runs containers, since their images carry CANN.
    options:
      cann_install:
        description: V(true), V(false) or V(auto). With V(auto) the host takes CANN when llama.cpp, ascend-blas or
          C(om_models) needs it, or when this role runs alone.
        type: raw
        default: auto
      cann_accept_licence:
        description: Accept Huawei's licence for CANN. Needed to install any part of it, but not to adopt it.
        type: bool
        default: false
      cann_version:
        description: The toolkit's version. Needed only when the files have more than one.
        type: str
      cann_nnal:
        description: Also install NNAL, whose ATB library vLLM needs outside a container. llama.cpp does not use it.
        type: bool
        default: false
      cann_allow_replace:
        description: Replace an installed toolkit, operators or NNAL of another version, or operators for another chip.
        type: bool
        default: false
      cann_python_packages:
        description: What CANN's tools need in the system's Python, as pip requirements. Missing ones are installed
          from wheels among the files. Installed ones are never replaced.
        type: list
        elements: str
        default: [attrs, cython, numpy<2, decorator, sympy, cffi, pyyaml, pathlib2, psutil, protobuf==3.20.*, scipy,
                  requests, absl-py]
