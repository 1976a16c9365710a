#!/bin/sh
# Installs what the tests compare nirshade with, as far as this machine allows. Tests that lack a tool are skipped,
# or fail if CI is set.
cd "$(dirname "$0")/.." || exit 1

if [ ! -e .tools/.installed ]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda)
    if [ -n "$conda" ] && "$conda" create --yes --quiet --prefix "$PWD/.tools" --channel conda-forge \
        glslang shaderc spirv-tools spirv-headers mesalib mesa-lavapipe libvulkan-loader; then
        touch .tools/.installed
    else
        echo "glslang, SPIRV-Tools and lavapipe were not installed: that needs micromamba, mamba or conda."
    fi
fi

missing=""
for package in spirv-cross piglit libegl-mesa0 libgl1-mesa-dri cmake ninja-build; do
    dpkg -s "$package" >/dev/null 2>&1 || missing="$missing $package"
done
if [ -n "$missing" ]; then
    # shellcheck disable=SC2086
    [ "$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq --no-install-recommends $missing >/dev/null ||
        echo "Not installed, since that needs apt-get and root:$missing"
fi
