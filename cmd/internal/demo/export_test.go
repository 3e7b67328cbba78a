package demo

// Script lets the command's tests serve the script as if it were another model.
var Script = script
