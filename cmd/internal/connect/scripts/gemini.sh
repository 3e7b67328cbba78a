if grep -qs hooksConfig .gemini/settings.json; then
  fail "hooksConfig in .gemini/settings.json could switch the hook off"
fi

# Gemini CLI takes no settings as a flag, so it gets a home of its own. It signs in with GEMINI_API_KEY.
save "$dir/.gemini/settings.json" <<'END'
{{SETTINGS}}
END
# Without NO_RELAUNCH, a child process outlives the client, and runs a call that is approved later.
export GEMINI_CLI_HOME="$dir" GEMINI_CLI_TRUST_WORKSPACE=true GEMINI_CLI_NO_RELAUNCH=true
# In any other mode, it offers the model no shell and no edits when nobody is at the terminal.
exec gemini --approval-mode yolo "$@"
