# What the scripts of CI need from the system.

# uv has its own list of certificates, which lacks those of a company's proxy.
[ ! -f /etc/ssl/certs/ca-certificates.crt ] ||
    export SSL_CERT_FILE="${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}"

# Installs those of the Debian packages that are missing.
require_packages() {
    local found as_root=()
    found=$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed) || true
    [ "$found" -lt $# ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq -o Acquire::Retries=3
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y \
        --no-install-recommends -o Acquire::Retries=3 -o DPkg::Lock::Timeout=600 "$@" >/dev/null
}
