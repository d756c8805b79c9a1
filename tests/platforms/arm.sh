#!/usr/bin/env bash
# aarch64 Python under qemu.
#   arm.sh           a sample of the conformance cases, with each family of kernels in it
#   arm.sh GLOB...   those cases; '*' is all of them
source "$(dirname "$0")/common.sh"
work=$installs/arm
sample=(
    net-lenet net-batchnorm-scale-relu 'layer-convolution-wide-*' layer-innerproduct-wide
    'layer-pooling-*-wide-*' layer-lrn layer-sigmoid solver-adam solver-convnet data-lmdb-raw
    data-hdf5-two-files
)

require_packages qemu-user libc6-arm64-cross libstdc++6-arm64-cross
make_python "$work/py" linux-aarch64
install_netbrew "$work/py/lib/python3.12/site-packages" aarch64-manylinux_2_36

[ $# -gt 0 ] || set -- "${sample[@]}"
NETBREW_HOME=$work/home timeout 3000 qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu \
    "$work/py/bin/python3.12" -X faulthandler "$root/tests/platforms/conform.py" "$@"
