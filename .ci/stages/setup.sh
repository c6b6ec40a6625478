# Installs everything that the other stages use.

export DEBIAN_FRONTEND=noninteractive
apt-get -qq update
apt-get -qq install --no-install-recommends -o Dpkg::Use-Pty=0 \
    binutils clang libclang-rt-dev gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

# Debian's SIMDe is too old.
micromamba create --quiet --yes --prefix "$SIMDE" --channel conda-forge simde=0.8.2
micromamba create --quiet --yes --prefix "$GCC14" --channel conda-forge \
    gcc_impl_linux-64=14 python=3.12 numpy setuptools
micromamba create --quiet --yes --prefix "$LLAMA" --channel conda-forge "llama.cpp=9222=cpu_*"

make .venv/{test,demo,libraries,lint,release}.extra

# Debian's arm64 Python, unpacked in a folder so that the system's packages stay as they are.
mkdir -p "$ARM"/apt/{lists,archives}/partial
arm_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root \
        -o Dir::State="$ARM/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$ARM/apt" "$@"
}
arm_apt update
arm_apt install --download-only --no-install-recommends python3.11 libpython3.11-dev libstdc++6
for package in "$ARM"/apt/archives/*.deb; do
    dpkg --extract "$package" "$ARM"
done
"$PYTHON" -m compileall -q "$ARM/usr/lib/python3.11"
"$PYTHON" -m pip install --quiet --upgrade --no-warn-conflicts --target "$ARM/site" \
    --python-version 3.11 --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    --only-binary :all: --only-deps ".[test]"
"$PYTHON" -m pip install --quiet --upgrade --target "$ARM/site" setuptools
