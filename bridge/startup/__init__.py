"""From a command to the frame loop, and compiling the kernels on a machine's first start."""
