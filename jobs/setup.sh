# shellcheck shell=bash
# Sourced by the scripts that build and test: finds or installs what they need, and builds.
# System packages come from apt with root or sudo, and else from conda-forge, into .conda.
# Python packages go into .venv. Whatever the machine or its modules already give is used as it is.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cores=$(env -u OMP_NUM_THREADS nproc)

# GROUP, whether a run can do without it, a command or header that shows it, Debian, conda-forge.
needs='
build  required  cc                  gcc,libc6-dev   c-compiler
build  required  c++                 g++             cxx-compiler
build  required  ar                  binutils        binutils
build  required  make                make            make
build  required  cmake               cmake           cmake
build  required  mpicc               libopenmpi-dev  openmpi
build  required  mpiexec             openmpi-bin     openmpi
build  required  h5cc|h5pcc          libhdf5-dev     hdf5
build  required  zlib.h              zlib1g-dev      zlib
build  optional  libdeflate.h        libdeflate-dev  libdeflate
build  optional  zstd.h              libzstd-dev     zstd
build  optional  lz4.h               liblz4-dev      lz4-c
build  optional  blosc.h             libblosc-dev    blosc
build  optional  gnuplot             gnuplot-nox     -
test   required  python3             python3         python
test   optional  pkg-config          pkg-config      pkg-config
test   optional  git                 git             -
test   optional  ncdump              netcdf-bin      -
test   optional  cdo                 cdo             -
test   optional  ncrcat              nco             -
test   optional  dpkg-shlibdeps      dpkg-dev        -
test   optional  file                file            -
test   optional  jq                  jq              -
test   optional  strace              strace          -
test   optional  gfortran            gfortran        fortran-compiler
wheel  required  cc                  gcc,libc6-dev   c-compiler
wheel  required  python3             python3         python
wheel  required  jq                  jq              jq
venv   required  ensurepip.py        python3-venv    python
ci     required  clang-format        clang-format    -
ci     required  clang-tidy          clang-tidy      -
ci     required  shellcheck          shellcheck      -
ci     required  ccache              ccache          -
ci     required  groff               groff-base      -
ci     required  ip                  iproute2        -
ci     required  munged              munge           -
ci     required  slurmctld           slurmctld       -
ci     required  slurmd              slurmd          -
ci     required  sbatch              slurm-client    -
mpich  required  mpicc.mpich         mpich,libmpich-dev  -
'

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    say "$@"
    exit 1
}

# Whether any of the commands, headers or Python modules in A|B is there.
have() {
    local sign
    for sign in ${1//|/ }; do
        case $sign in
        *.h) cc -E -x c - <<<"#include <$sign>" ;;
        *.py) python3 -c "import ${sign%.py}" ;;
        *) command -v "$sign" ;;
        esac &>/dev/null && return
    done
    return 1
}

# missing GROUP required|all: prints Debian's names of what is not there.
missing() {
    local group level sign debian
    while read -r group level sign debian _; do
        if [[ $group == "$1" && ($2 == all || $2 == "$level") ]] && ! have "$sign"; then
            printf '%s ' "${debian//,/ }"
        fi
    done <<<"$needs"
}

can_use_apt() {
    have apt-get || return 1
    ((EUID == 0)) && return
    have sudo || return 1
    sudo -n true 2>/dev/null || [[ -t 0 && " $(id -Gn) " =~ \ (sudo|admin|wheel)\  ]]
}

install_with_apt() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    say "Installing with apt: $*"
    "${apt[@]}" update || true # one unreachable source need not stop us
    "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}

# The libraries of a group come together, since conda-forge's and the system's do not mix.
install_with_conda() {
    local conda verb=create group sign name names=()
    conda=$(command -v micromamba mamba conda | head -n 1) || true
    [[ $conda ]] || return 1
    while read -r group _ sign _ name; do
        [[ $group == "$1" && $name != - ]] || continue
        if [[ $sign == *.h || $name =~ ^(openmpi|hdf5)$ ]] || ! have "$sign"; then
            [[ " ${names[*]} " == *" $name "* ]] || names+=("$name")
        fi
    done <<<"$needs"
    ((${#names[@]})) || return 1
    [[ ! -d $root/.conda/conda-meta ]] || verb=install
    say "Installing from conda-forge into $root/.conda: ${names[*]}"
    "$conda" "$verb" -y -q -p "$root/.conda" --override-channels -c conda-forge "${names[@]}" &&
        use_conda
}

use_conda() {
    local prefix=$root/.conda
    export PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    export CPATH=$prefix/include OMPI_CC=cc OMPI_CXX=c++
}

# need GROUP: installs what the group lacks, or names it.
need() {
    local packages
    read -ra packages <<<"$(missing "$1" all)"
    ((${#packages[@]})) || return 0
    if can_use_apt; then
        install_with_apt "${packages[@]}" || say "apt failed."
    elif [[ $(missing "$1" required) ]]; then
        install_with_conda "$1" || true
    fi
    hash -r
    read -ra packages <<<"$(missing "$1" all)"
    [[ ! $(missing "$1" required) ]] ||
        die "Install these packages, or load modules that give them, and run again: ${packages[*]}"
    ((${#packages[@]} == 0)) || say "Going on without these optional packages: ${packages[*]}"
}

# need_python MODULE...: with NumPy 2, whose rules for mixed types are h5sift's.
need_python() {
    local module complete=true
    for module in numpy.strings "$@"; do
        have "${module%%[=<>]*}.py" || complete=false
    done
    $complete && return
    need venv
    say "Installing with pip into $root/.venv: numpy $*"
    [[ -x $root/.venv/bin/pip ]] || python3 -m venv --system-site-packages "$root/.venv"
    if "$root/.venv/bin/python3" -m pip install -q --retries 1 'numpy>=2' "$@"; then
        export PATH=$root/.venv/bin:$PATH
    else
        say "pip failed."
        # It would hide the packages of an environment that is active.
        "$root/.venv/bin/python3" -c 'import numpy' 2>/dev/null || rm -rf "$root/.venv"
        hash -r
    fi
}

need_tests() {
    need test
    # With PyTables 3.12, pandas cannot write times to a compressed store of the fixed format.
    need_python pytest h5py hdf5plugin netCDF4 xarray cftime mpmath pandas 'tables<3.12'
    need_python mpi4py
    need_python compliance_checker
    python3 -c 'import numpy, h5py, pytest' || die "The tests need NumPy, h5py and pytest."
}

# build FOLDER 'TARGET...' [CMAKE_OPTION...]
build() {
    local targets
    read -ra targets <<<"$2"
    say "Building in $1"
    cmake -S "$root" -B "$1" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF "${@:3}"
    cmake --build "$1" --parallel "$cores" --target "${targets[@]}"
}

[[ ! -d $root/.conda/conda-meta ]] || use_conda
[[ ! -x $root/.venv/bin/pip ]] || export PATH=$root/.venv/bin:$PATH
[[ ! -x /usr/local/cuda/bin/nvcc ]] || export PATH=$PATH:/usr/local/cuda/bin
