---
# The collection as ansible-galaxy installs it, from a tarball and from git, on the oldest and the newest ansible-core.
# The tests start their hosts, one at a time.
scenario:
  test_sequence: [destroy, verify, destroy]
