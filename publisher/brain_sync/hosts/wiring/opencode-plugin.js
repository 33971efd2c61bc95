// Starts each OpenCode session with Brain's briefing.
// `brain-sync setup` wrote this file, and `brain-sync setup --undo` removes it.
import { execFile } from "node:child_process"

const command = $command
const environment = $environment
const seconds = $seconds

// A failure gives no briefing, and the session starts as usual. `brain-sync doctor` says why.
function briefing(event) {
  return new Promise((resolve) => {
    const options = { env: { ...process.env, ...environment }, timeout: seconds * 1000, windowsHide: true }
    const hook = execFile(command[0], command.slice(1), options, (_error, output) => resolve(output))
    hook.stdin.on("error", () => {}).end(JSON.stringify(event))
  })
    .then((output) => JSON.parse(output).hookSpecificOutput.additionalContext)
    .catch(() => "")
}

export const Brain = async ({ directory }) => {
  // OpenCode rebuilds the messages for every request, and stores no change to them.
  // Asking Brain once a session keeps the model's cache of them valid.
  const briefings = new Map()
  return {
    "experimental.chat.messages.transform": async (_input, { messages }) => {
      const first = messages.find((message) => message.info.role === "user")
      if (!first) return
      const { sessionID, id } = first.info
      if (!briefings.has(sessionID)) briefings.set(sessionID, briefing({ session_id: sessionID, cwd: directory }))
      const text = await briefings.get(sessionID)
      if (text) first.parts.unshift({ id: "prt_brain", sessionID, messageID: id, type: "text", text, synthetic: true })
    },
    event: async ({ event }) => {
      if (event.type === "session.compacted") briefings.delete(event.properties.sessionID)
    },
  }
}
