"""Folds made-up exchanges without a database, and lays the turns out for comparison."""

import uuid

from assessments.coding_tools.recognition import name_tool
from assessments.transcript.drafts import DerivedTurns
from assessments.transcript.folding import fold_reply, fold_request
from assessments.transcript.parts import RecordedRequest
from assessments.transcript.state import State
from proxy.protocols.messages import Reply
from proxy.protocols.reading import read_reply, read_request


class Transcript(list):
    def of(self, *kinds):
        return [turn for turn in self if turn.kind in kinds]

    def texts(self, *kinds):
        return [turn.text for turn in self.of(*kinds)]

    def each(self, kind, *fields):
        return [tuple(getattr(turn, field) for field in fields) for turn in self.of(kind)]

    @property
    def story(self):
        """Every turn but the tool's additions."""
        return [(turn.kind, turn.text) for turn in self if turn.kind != "context"]


def fold(*wires):
    state, turns = State(), {}
    for sent in wires:
        exchange_id = uuid.uuid4()
        request = read_request(sent.protocol, sent.request, sent.path)
        reply = read_reply(sent.protocol, sent.response) if sent.status == 200 else Reply()
        asked, replied = DerivedTurns(exchange_id), DerivedTurns(exchange_id)
        tool = name_tool(sent.headers, request)
        fold_request(state, asked, RecordedRequest(request, sent.headers, tool, sent.path))
        fold_reply(state, replied, reply, sent.client_left)
        for folded in (asked, replied):
            assert len({draft.id for draft in folded.drafts} - set(turns)) == len(folded.drafts)
            turns.update({draft.id: draft for draft in folded.drafts})
            for turn_id, values in folded.amendments.items():
                for name, value in values.items():
                    setattr(turns[turn_id], name, value)
        # As between two runs of a worker.
        state = State.from_bytes(state.to_bytes())
    return Transcript(turns.values())
