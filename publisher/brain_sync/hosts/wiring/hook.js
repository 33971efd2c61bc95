// Gives each session Brain's briefing and hints.
// `brain-sync setup` wrote this file, and `brain-sync setup --undo` removes it.
import { execFile } from "node:child_process"

const command = $command
const environment = $environment
const seconds = $seconds
const hints = $hints

const watchedTools = ["bash", "shell", "powershell", "read", "edit", "write", "patch", "apply_patch"]

// Events have Claude Code's shape. A failure gives no text, and `brain-sync doctor` says why.
function ask(event) {
  return new Promise((resolve) => {
    const options = { env: { ...process.env, ...environment }, timeout: seconds * 1000, windowsHide: true }
    const hook = execFile(command[0], command.slice(1), options, (_error, output) => resolve(output))
    hook.stdin.on("error", () => {}).end(JSON.stringify(event))
  })
    .then((output) => JSON.parse(output).hookSpecificOutput.additionalContext)
    .catch(() => "")
}

async function hintForPrompt(session, prompt) {
  return hints ? ask({ ...session, hook_event_name: "UserPromptSubmit", prompt }) : ""
}

async function hintForCall(session, tool, input, output, exitCode) {
  if (!hints || !watchedTools.includes(tool)) return ""
  const call = { tool_name: tool, tool_input: input, tool_response: { output, exitCode } }
  return ask({ ...session, hook_event_name: "PostToolUse", ...call })
}

function textOf(parts) {
  const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
  return typed.map((part) => part.text).join("\n")
}
