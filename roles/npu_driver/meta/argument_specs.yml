---
argument_specs:
  main:
    short_description: Install the Ascend driver and firmware, and wait for the chips
    description:
      - Installs the RPM or C(.run) packages in the vendor's order, reboots if it may, and waits until as many chips
        answer as the PCI bus shows. The installers go on when the connection drops.
      - It refuses a kernel on which the driver is known to fail, and checks the kernel of the next boot. It does
        nothing on a board whose driver comes with its image.
      - It repairs a driver that is half installed, or that was built for another kernel than the running one.
    options:
      npu_driver_version:
        description: The driver's version. Needed only when the files have more than one.
        type: str
      npu_driver_firmware_version:
        description: The firmware's version. By default, the one that was released with the driver, or the only one.
        type: str
      npu_driver_format:
        description: >-
          The form of the driver package. V(auto) keeps the form that is installed, and else prefers the RPM. Ubuntu
          always takes the C(.run).
        type: str
        choices: [auto, rpm, run]
        default: auto
      npu_driver_install_firmware:
        description: Install the firmware. Virtual machines never take it.
        type: bool
        default: true
      npu_driver_install_for_all:
        description: Let every user open the cards, and not only root and the group HwHiAiUser. For a first install
          from a C(.run) file.
        type: bool
        default: false
      npu_driver_allow_replace:
        description: Replace an installed driver or firmware of another version. The collection's services stop
          meanwhile, and a failure brings the previous driver back. See L(Upgrading,upgrading.md).
        type: bool
        default: false
      npu_driver_allow_no_way_back:
        description: Let C(upgrade.yml) replace a driver whose own package is not at hand. A failed build then leaves
          no driver.
        type: bool
        default: false
      npu_driver_allow_untested_kernel:
        description: On a host that came back on an untested kernel, build the driver for it. The installer first
          removes the modules of the earlier kernel.
        type: bool
        default: false
      npu_driver_hold_kernel:
        description: Keep dnf or apt from changing the kernel, since a new kernel would boot without the driver.
        type: bool
        default: true
      npu_driver_wait:
        description: Seconds to wait for the chips to come up.
        type: int
        default: 600
      npu_driver_reboot_timeout:
        description: Seconds to wait for the host to come back from a reboot.
        type: int
        default: 1800
      npu_driver_service_wait:
        description: Seconds to wait for each service to become healthy again after a change of driver or firmware.
        type: int
        default: 3600
      npu_driver_resume_after:
        description: Seconds with no installer running after which a host starts the services that a cut run had stopped.
        type: int
        default: 600
