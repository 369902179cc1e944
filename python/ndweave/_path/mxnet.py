"""What `import mxnet` finds in a process that has inherited `sys.path` from `install_as_mxnet`."""

import ndweave

ndweave.install_as_mxnet()
