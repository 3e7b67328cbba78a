# The examples for LangGraph and the OpenAI Agents SDK: type-checked, and run on a scripted model. And the GitHub Actions example, linted.
# shellcheck shell=bash disable=SC2154

actionlint=$cache/actionlint-1.7.12
if [ ! -x "$actionlint/bin/actionlint" ] && has micromamba; then
  micromamba create --yes --quiet --prefix "$actionlint" --override-channels --channel conda-forge actionlint=1.7.12
fi
export PATH=$actionlint/bin:$PATH
if ! has actionlint; then
  echo "Install micromamba, with which this check installs actionlint, or put actionlint on PATH." >&2
  exit 1
fi
step actionlint examples/github-actions/nightly.yml

mapfile -t requirements <examples/frameworks/requirements.txt
step install_redis
step need bwrap bubblewrap
step python_install "$tools/frameworks" mypy==2.5.0 "${requirements[@]}"
step "$tools/frameworks/bin/mypy" --cache-dir "$tools/mypy-frameworks" --strict examples/frameworks

step go mod download
export tools ASSENT_REAL_PYTHON=$tools/frameworks/bin/python
export -f real_test
step bwrap --dev-bind / / --unshare-net --die-with-parent bash -euc 'real_test "$0"' '^TestFramework'
