# Installs everything that the other stages use, and meanwhile compiles GCC 12's release objects.

apt-get -qq update
apt_install ccache
CC=$RELEASE_CC nice make library LIBRARY_DIR="$WORK/library" &
compiling=$!

apt_install binutils clang gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user

# Debian's SIMDe is too old.
conda_install "$SIMDE" simde=0.8.2
conda_install "$GCC14" gcc_impl_linux-64=14 python=3.12 numpy setuptools
conda_install "$LLAMA" "llama.cpp=9222=cpu_*"
conda_install "$WORK/actionlint" actionlint
conda_install "$WORK/newest_python" python
conda_install "$WORK/free_python" python-freethreading=3.14 setuptools

# Few of these libraries' modules are ever imported, so compiling them all would be wasted.
export PIP_NO_COMPILE=1
make .venv/{test,demo,libraries,lint,release}.extra
"$PYTHON" -m pip --python "$FREE_THREADED_PYTHON" install --quiet --only-deps ".[test]"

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
unset PIP_NO_COMPILE
"$PYTHON" -m pip install --quiet --upgrade --no-warn-conflicts --target "$ARM/site" \
    --python-version 3.11 --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    --only-binary :all: --only-deps ".[test]"
"$PYTHON" -m pip install --quiet --upgrade --target "$ARM/site" setuptools

wait $compiling
CC=$RELEASE_CC make build
