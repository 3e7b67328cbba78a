# Copy this to .github/workflows, and commit the script that this prints:
#
#   assent connect ci claude --url https://assent.example --report > .github/claude.sh
#
# Assent itself runs on another machine, so that the job can reach neither its rules nor its Redis.
name: Nightly fixes

on:
  schedule:
    - cron: "0 7 * * 1-5"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

jobs:
  fix:
    runs-on: ubuntu-latest
    timeout-minutes: 180 # each ask can wait for half an hour
    env:
      ASSENT_URL: ${{ vars.ASSENT_URL }}
      ASSENT_AGENT: ci
    steps:
      - uses: actions/checkout@v5
      - uses: actions/checkout@v5
        with:
          repository: assent-bot/assent # add a ref, to build the version that your daemon runs
          path: .assent-source
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: .assent-source/go.mod
          cache-dependency-path: .assent-source/go.sum
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Install Assent's hook and Claude Code
        run: |
          go install -C .assent-source ./cmd/assent
          rm -rf .assent-source
          npm install --global @anthropic-ai/claude-code@2.1.328

      - name: Check the connection
        run: assent doctor
        env:
          ASSENT_TOKEN: ${{ secrets.ASSENT_TOKEN }}

      - name: Let the agent work
        run: sh .github/claude.sh -p "Fix one failing test on a new branch, and open a pull request."
        env:
          ASSENT_TOKEN: ${{ secrets.ASSENT_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GH_TOKEN: ${{ github.token }}
