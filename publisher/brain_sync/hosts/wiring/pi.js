export default function (pi) {
  const briefed = new Set()
  const sessionOf = (context) => ({ session_id: context.sessionManager.getSessionId(), cwd: context.cwd })

  pi.on("before_agent_start", async ({ prompt }, context) => {
    const session = sessionOf(context)
    const briefing = briefed.has(session.session_id) ? "" : ask(session)
    briefed.add(session.session_id)
    const texts = await Promise.all([briefing, hintForPrompt(session, prompt)])
    const content = texts.filter(Boolean).join("\n\n")
    if (content) return { message: { customType: "brain", content, display: false } }
  })

  pi.on("tool_result", async ({ toolName, input, content, isError }, context) => {
    const hint = await hintForCall(sessionOf(context), toolName, input, textOf(content), Number(isError))
    if (hint) return { content: [...content, { type: "text", text: hint }] }
  })

  pi.on("session_compact", (_event, context) => void briefed.delete(sessionOf(context).session_id))
}
