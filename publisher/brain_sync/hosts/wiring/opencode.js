// OpenCode rebuilds the messages for every request, and stores no change to them. So Brain's text stays out
// of the transcript, and is kept here to be added again each time, which keeps the model's cache valid.
const briefings = new Map() // by session
const shown = new Map() // by the prompt or call that a hint follows

function briefing(session) {
  if (!briefings.has(session.session_id)) briefings.set(session.session_id, ask(session))
  return briefings.get(session.session_id)
}

function keep(sessionID, id, hint) {
  if (hint) shown.set(sessionID + id, hint)
}

// OpenCode 1 calls this.
async function server({ directory }) {
  const session = (id) => ({ session_id: id, cwd: directory })
  const addition = ({ id, sessionID }, text) => {
    return { id: "prt_brain", sessionID, messageID: id, type: "text", text, synthetic: true }
  }
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      keep(sessionID, message.id, await hintForPrompt(session(sessionID), textOf(parts)))
    },
    "tool.execute.after": async ({ sessionID, callID, tool, args }, result) => {
      const hint = await hintForCall(session(sessionID), tool, args, result?.output, result?.metadata?.exit)
      keep(sessionID, callID, hint)
    },
    "experimental.chat.messages.transform": async (_input, { messages }) => {
      for (const { info, parts } of messages) {
        for (const part of parts) {
          const hint = shown.get(info.sessionID + part.callID)
          if (hint && !part.state.output?.endsWith(hint)) part.state.output += "\n\n" + hint
        }
        const hint = shown.get(info.sessionID + info.id)
        if (hint) parts.push(addition(info, hint))
      }
      const first = messages.find((message) => message.info.role === "user")
      const text = first && (await briefing(session(first.info.sessionID)))
      if (text) first.parts.unshift(addition(first.info, text))
    },
    event: async ({ event }) => {
      if (event.type === "session.compacted") briefings.delete(event.properties.sessionID)
    },
  }
}

// OpenCode 2 calls this.
async function setup(context) {
  const session = (id) => ({ session_id: id, cwd: context.location.directory })
  await context.session.hook("prompt", async ({ sessionID, messageID, prompt }) => {
    keep(sessionID, messageID, await hintForPrompt(session(sessionID), prompt.text))
  })
  await context.tool.hook("execute.after", async ({ sessionID, id, tool, input, result }) => {
    const hint = await hintForCall(session(sessionID), tool, input, result?.output?.output, result?.metadata?.exit)
    keep(sessionID, id, hint)
  })
  await context.session.hook("compaction", ({ sessionID }) => void briefings.delete(sessionID))
  await context.session.hook("context", async ({ sessionID, messages }) => {
    const text = await briefing(session(sessionID))
    const first = messages.findIndex((message) => message.role === "user")
    messages.forEach((message, number) => {
      const content = message.content.map((part) => withHint(part, shown.get(sessionID + part.id)))
      const hint = shown.get(sessionID + message.id)
      if (hint) content.push({ type: "text", text: hint })
      if (text && number === first) content.unshift({ type: "text", text })
      messages[number] = { ...message, content }
    })
  })
}

function withHint(part, hint) {
  if (!hint || part.type !== "tool-result") return part
  const { type, value } = part.result
  if (type !== "text" && type !== "content") return part
  const output = type === "text" ? [{ type, text: value }] : value
  return { ...part, result: { type: "content", value: [...output, { type: "text", text: hint }] } }
}

export default { id: "brain-sync", server, setup }
