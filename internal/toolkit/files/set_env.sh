# Source this file to use belay's simulated CANN installation.
# bash and zsh tell where the file is, so there the folder may be moved.
belay_root=@ROOT@
if [ -n "${BASH_SOURCE:-}" ]; then
    belay_root=$(CDPATH='' cd -- "$(dirname -- "$BASH_SOURCE")" && pwd)
elif [ -n "${ZSH_VERSION:-}" ]; then
    belay_root=$(eval 'echo "${${(%):-%x}:a:h}"')
fi

export ASCEND_HOME_PATH="$belay_root"
export ASCEND_TOOLKIT_HOME="$belay_root"
export ASCEND_AICPU_PATH="$belay_root"
export ASCEND_OPP_PATH="$belay_root/opp"
export PATH="$belay_root/bin${PATH:+:$PATH}"
export LD_LIBRARY_PATH="$belay_root/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"

# The build files of Huawei's samples, and of those derived from them, read these.
export DDK_PATH="$belay_root"
export NPU_HOST_LIB="$belay_root/runtime/lib64/stub"

unset belay_root
