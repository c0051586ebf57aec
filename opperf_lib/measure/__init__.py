"""The code that runs inside a build. It may import only numpy, mxnet and asv_runner."""
