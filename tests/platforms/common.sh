# For wine.sh and arm.sh. They need Debian, uv and micromamba, and keep their installs under
# NETBREW_PLATFORMS if that is set.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
installs=${NETBREW_PLATFORMS:-${TMPDIR:-/tmp}/netbrew-platforms}
unset PYTHONPATH PYTHONDONTWRITEBYTECODE OPENBLAS_CORETYPE OPENBLAS_L2_SIZE NETBREW_HOME
source "$root/.ci/system.sh"

# make_python FOLDER CONDA-PLATFORM
make_python() {
    [ -d "$1/conda-meta" ] || micromamba create -q -y -p "$1" --platform "$2" -c conda-forge python=3.12
}

# install_netbrew SITE-PACKAGES UV-PLATFORM [REQUIREMENT...]: this checkout's wheel, afresh.
install_netbrew() {
    local wheels
    wheels=$(mktemp -d)
    uv build -q --wheel -o "$wheels" "$root"
    uv pip install -q --only-binary :all: --python-version 3.12 --python-platform "$2" \
        --target "$1" --reinstall-package netbrew "$wheels"/*.whl "${@:3}"
    rm -r "$wheels"
}
