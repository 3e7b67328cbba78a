# The main job on a live model: SmolLM2-135M-Instruct, served by llama.cpp. See docs/local-models.md.
# ASSENT_LIVE_RUNS is the least number of runs to judge. The default is 3.
# shellcheck shell=bash disable=SC2154

llama_build=9222
repository=HuggingFaceTB/SmolLM2-135M-Instruct
revision=12fd25f77366fa6b3b4b768ec3050bf629380bac
llama=$cache/llama.cpp-$llama_build
export ASSENT_LIVE_MODEL=$cache/smollm2-135m.gguf

install_llama() {
  if [ ! -x "$llama/bin/llama-server" ] && has micromamba; then
    micromamba create --yes --quiet --prefix "$llama" --override-channels --channel conda-forge "llama.cpp=$llama_build=cpu*"
  fi
  mkdir -p "$tools/bin"
  if [ -x "$llama/bin/llama-server" ]; then
    ln -sf "$llama/bin/llama-server" "$tools/bin"
  elif ! has llama-server; then
    echo "Install micromamba, with which this check installs llama.cpp, or put llama-server on PATH." >&2
    return 1
  fi
}

install_model() {
  if [ ! -f "$ASSENT_LIVE_MODEL" ]; then
    python_install "$cache/convert" "${converter_needs[@]}"
    HF_HUB_CACHE=$cache/hub "$cache/convert/bin/python" .ci/real.d/model/convert.py "$repository" "$revision" "$ASSENT_LIVE_MODEL"
  fi
}

step install_redis
step install_filesystem_server
step install_llama
step install_model
step real_test '^TestLive'
