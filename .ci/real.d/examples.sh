# Starts the examples' real servers for doctor, and holds the drafting tests' tool lists against the real ones.
# shellcheck shell=bash disable=SC2154
install_redis
need bwrap bubblewrap
step npm_install .ci/real.d/examples "$tools/examples"
step real_test '^TestExample'
