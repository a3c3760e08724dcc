---
all:
  hosts:
    a800:  # Its settings are in the file of this name in host_vars/.
      ansible_host: 192.0.2.9
      ansible_user: root
  children:
    boards:
      hosts:
        orangepi:
          ansible_host: 192.0.2.10
        rdk:
          ansible_host: 192.0.2.11
      vars:
        ansible_user: root
        ansible_python_interpreter: /usr/bin/python3  # A login shell on the Orange Pi finds Miniconda's first.
