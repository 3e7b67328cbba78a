for argument; do
  case $argument in
  --bare | --safe-mode | --settings | --settings=*) fail "$argument would switch the hook off" ;;
  esac
done
unset CLAUDE_CODE_SIMPLE CLAUDE_CODE_SAFE_MODE

save "$dir/claude.json" <<'END'
{{SETTINGS}}
END
exec claude {{FLAGS}}--settings "$dir/claude.json" "$@"
