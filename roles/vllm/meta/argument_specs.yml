---
argument_specs:
  main:
    short_description: Serve models with vLLM-Ascend, and prove each endpoint
    description:
      - Loads the image, runs one Compose project for each service under C(/etc/npuops/vllm), and ends when each has
        answered a chat completion. The unit C(npuops-vllm@NAME) brings a service back after a reboot.
      - A service that leaves the inventory is stopped and removed.
    options:
      vllm_image:
        description: The image's name. By default, the one in the C(vllm-ascend*.tar) among the files, or else the
          one on the host.
        type: str
      vllm_node_address:
        description: The IPv4 address at which the other hosts of a service reach this one, or the network that it is
          in. By default, C(ansible_host) if the host holds it, or else that of the default route, or the only one.
        type: str
      vllm_node_interface:
        description: The interface that holds that address, as another way to choose it.
        type: str
      vllm_services:
        description: The services, by name. Each has the keys of the C(service) entry.
        type: dict
  service:
    short_description: The keys of one entry in vllm_services
    options:
      model:
        description: A name in C(models). By default, the service's own name.
        type: str
      served_name:
        description: The name, or names, that clients ask for. By default, the model's hub ID or else its name.
        type: list
        elements: str
      image:
        description: An image for this service alone.
        type: str
      cards:
        description: The N of each C(/dev/davinciN), as V(all), V([0, 1]) or V(0-3). Two services cannot share one.
        type: raw
        default: all
      group:
        description: An inventory group whose hosts serve the model together. O(cards) and O(tensor_parallel) are then
          those of each host.
        type: str
      parallel:
        description: How the model is spread over the group. V(pipeline), the default, splits its layers. V(data) runs
          replicas, over which a mixture's experts are split.
        type: str
        choices: [pipeline, data]
      head:
        description: The member that has the endpoint. By default, the first by name.
        type: str
      peer_port:
        description: The first of the two ports at which the workers meet the head. By default, 29600 plus twice the
          head's first card.
        type: int
      tensor_parallel:
        description: By default, the largest size that the model allows on its cards, after any pipeline or data
          parallel size in O(options).
        type: int
      max_model_len:
        description: The longest context in tokens, where V(32K) is 32,768 and V(32k) is 32,000. By default, the
          model's own limit.
        type: str
      gpu_memory_utilization:
        description: The share of each card's memory to use.
        type: float
        default: 0.9
      ignore_fit:
        description: Start it even though preflight finds that the model does not fit its cards, lacks a tokenizer, or
          has a quantisation that the image does not take.
        type: bool
        default: false
      listen:
        description: The address to listen on. Any but loopback needs O(api_key) or O(allow_unauthenticated).
        type: str
        default: 127.0.0.1
      port:
        description: The port to listen on.
        type: int
        default: 8000
      api_key:
        description: The bearer key. vLLM guards only some paths with it, and not C(/invocations), which also runs the
          model, so keep O(allow_from) narrow.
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
        description: More flags for C(vllm serve). V(true) gives C(--flag), V(false) gives C(--no-flag), a mapping
          gives JSON, and a list gives several values.
        type: dict
      extra_args:
        description: Words to add to the command as they are, for what O(options) cannot say.
        type: list
        elements: str
      env:
        description: More environment variables. They appear in the Compose file and in diffs, so keep secrets out.
          A null removes one of the role's own.
        type: dict
      volumes:
        description: More mounts, as C(/on/host:/in/container), with C(:ro) for read-only.
        type: list
        elements: str
      shm_size:
        description: The limit on the shared memory through which the workers talk.
        type: str
        default: 128g
      hccl_port:
        description: The first of HCCL's 16 ports. By default, 60000 plus 16 times the service's first card.
        type: int
      start_timeout:
        description: Seconds to wait until the service is healthy. A container that dies ends the wait at once.
        type: int
        default: 1800
      reply_timeout:
        description: Seconds to wait for the proving completion.
        type: int
        default: 180
