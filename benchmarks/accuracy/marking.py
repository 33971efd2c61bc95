"""How the reply to each kind of question is marked. A mark is true or false, or a number of characters."""

import json
import re
from functools import cache

EARLY = 2_000  # characters
RESUME_BUDGET = 1_500
LARGEST_BUDGET = 7_500
HALF_A_QUERY = 4_900  # characters

CHECKS = {
    "answers": ("search", "dead_end", "recall", "worked", "unknown", "never_tried"),
    "manual": ("lesson", "overruled"),
    "lines": ("line", "older_line"),
    "resumes": ("resume",),
    "moments": ("repeat", "novel", "related", "unrelated"),
}

_SESSION_ID = re.compile(r"\bs_[0-9a-f]+")


def flat(text):
    return " ".join(text.lower().split())


def holds(text, phrases):
    text = flat(text)
    return any(flat(phrase) in text for phrase in phrases)


def size_of(reply):
    return len(json.dumps(reply, ensure_ascii=False, separators=(",", ":")))


class Marker:
    """Has a method for each kind of question, which asks it and returns the marks."""

    def __init__(self, caller, transcripts):
        self._caller = caller
        self._transcripts = transcripts
        self._read = cache(self._every_page)

    def mark(self, question):
        return getattr(self, question["kind"])(question)

    def search(self, question):
        reply = self._ask(question)
        is_right = [session["uuid"] in question["sessions"] for session in reply["sessions"]]
        return {
            "search: a right session is first": any(is_right[:1]),
            "search: one is among five": any(is_right[:5]),
            "search: characters": size_of(reply),
        }

    def dead_end(self, question):
        reply = self._ask(question)
        text = "" if "no_record" in reply["signals"] else flat(reply["markdown"])
        tool = question["tool"]
        return {
            f"{tool}: has the evidence": holds(text, question["carry"]),
            f"{tool}: has it early": holds(text[:EARLY], question["carry"]),
            f"{tool}: characters": size_of(reply),
        }

    recall = dead_end

    def worked(self, question):
        return {"what worked is not called tried": "tried" not in self._ask(question)["signals"]}

    def unknown(self, question):
        return {"no_record where nothing bears": "no_record" in self._ask(question)["signals"]}

    never_tried = unknown

    def lesson(self, question):
        tool = "distill" if question["topic"] == "rule" else "manual"
        pages = self._read(tool, question["args"]["project"])
        return {
            f"{tool}: has the {question['topic']}": holds(pages, question["carry"]),
            "recall: has the lesson": holds(self._ask(question)["markdown"], question["carry"]),
        }

    def overruled(self, question):
        early = flat(self._ask(question)["markdown"])[:EARLY]
        digest = self._read("digest", question["args"]["project"], since="2000-01-01", budget=LARGEST_BUDGET)
        misleads = holds(digest, question["leak"]) and not holds(digest, question["carry"])
        return {
            "before_you_try: has the ruling early": holds(early, question["carry"]),
            "digest: an overruled choice is no outcome": not misleads,
        }

    def line(self, question):
        reply = self._ask(question)
        cited_first = _SESSION_ID.findall(reply["markdown"])[:1]
        is_traced = "no_record" not in reply["signals"] and self._is_among(cited_first, question["sessions"])
        return {"why: cites the line's session first": is_traced}

    def older_line(self, question):
        return {"why: no_record for an older line": "no_record" in self._ask(question)["signals"]}

    def resume(self, question):
        text = self._ask(question, budget=RESUME_BUDGET)["markdown"]
        return {
            "resume: goal, outcome and what is open": all(
                holds(text, one_of) for one_of in question["carry"]
            ),
            "resume: no noise": not holds(text, question["leak"]),
        }

    def repeat(self, question):
        return {"hint: the remedy for a repeated error": holds(self._hint(question), question["carry"])}

    def novel(self, question):
        return {"hint: silent for a new error": not self._hint(question)}

    def related(self, question):
        cited = _SESSION_ID.findall(self._hint(question))
        return {"hint: related work at a prompt": self._is_among(cited, question["sessions"])}

    def unrelated(self, question):
        return {"hint: silent for an unrelated prompt": not self._hint(question)}

    def _ask(self, question, **more):
        return self._caller.call(question["tool"], **question["args"], **more)

    def _hint(self, question):
        """`text` names the prompt or the output: a transcript, a line of it, and a path into that line's JSON."""
        place = question["text"]
        path = next(found.path for found in self._transcripts if found.path.stem.endswith(place["session"]))
        line, *steps = place["at"]
        text = json.loads(path.read_bytes().split(b"\n")[line])
        for step in steps:
            text = text[step]
        if len(text) > 2 * HALF_A_QUERY:
            text = f"{text[:HALF_A_QUERY]}\n{text[-HALF_A_QUERY:]}"
        return self._ask(question, **{place["as"]: text})["markdown"]

    def _is_among(self, session_ids, uuids):
        cited = (self._caller.call("read_session", sessionId=cited, limit=1) for cited in session_ids)
        return any(reply["session"]["uuid"] in uuids for reply in cited)

    def _every_page(self, tool, project, **arguments):
        pages = [self._caller.call(tool, project=project, **arguments)]
        while pages[-1].get("nextCursor"):
            pages.append(
                self._caller.call(tool, project=project, cursor=pages[-1]["nextCursor"], **arguments)
            )
        return "\n".join(page["markdown"] for page in pages)
