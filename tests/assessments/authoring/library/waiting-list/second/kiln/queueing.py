"""Another design: a subclass that keeps each queue as one JSON document. Only tick ends offers."""

import json

from .db import MIGRATIONS, transaction
from .errors import Refused
from .studio import Studio, _address, _check_seats

MIGRATIONS.append("ALTER TABLE workshops ADD COLUMN queue TEXT NOT NULL DEFAULT '{}';")


class QueueingStudio(Studio):
    def waitlist(self, workshop_id):
        return list(self._load(workshop_id))

    def seats_left(self, workshop_id):
        held = sum(seats for seats, offered in self._load(workshop_id).values() if offered)
        return super().seats_left(workshop_id) - held

    def join_waitlist(self, workshop_id, email, seats=1):
        email, queue = _address(email), self._load(workshop_id)
        _check_seats(seats)
        capacity = self._open_workshop(workshop_id)["capacity"]
        known = email in queue or email in self.attendees(workshop_id)
        if known or not self.seats_left(workshop_id) < seats <= capacity:
            raise Refused("You cannot join this list.")
        self._save(workshop_id, {**queue, email: [seats, None]})

    def leave_waitlist(self, workshop_id, email):
        self._drop(workshop_id, _address(email))
        self._offer(workshop_id)

    def accept_offer(self, workshop_id, email):
        seats, offered = self._load(workshop_id).get(_address(email), (0, None))
        self._open_workshop(workshop_id)
        if not offered or self._lapsed(offered):
            raise Refused("You have no offer.")
        self._drop(workshop_id, _address(email))
        return self.book(workshop_id, email, seats)

    def book(self, workshop_id, email, seats=1):
        booking_id = super().book(workshop_id, email, seats)
        self.leave_waitlist(workshop_id, email)
        return booking_id

    def tick(self):
        for (workshop_id,) in self.db.execute("SELECT id FROM workshops").fetchall():
            for email, (_, offered) in self._load(workshop_id).items():
                if offered and self._lapsed(offered):
                    self.leave_waitlist(workshop_id, email)

    def set_capacity(self, workshop_id, capacity):
        super().set_capacity(workshop_id, capacity)
        self._offer(workshop_id)

    def change_party(self, booking_id, seats):
        super().change_party(booking_id, seats)
        self._offer(self._booking(booking_id)["workshop_id"])

    def cancel_booking(self, booking_id):
        workshop_id = self._booking(booking_id)["workshop_id"]
        super().cancel_booking(booking_id)
        self._offer(workshop_id)

    def cancel_workshop(self, workshop_id):
        super().cancel_workshop(workshop_id)
        for email in self._load(workshop_id):
            self._send(email, "workshop_cancelled", workshop_id)
        self._save(workshop_id, {})

    def _lapsed(self, offered):
        return self.clock().timestamp() - offered >= 86400

    def _offer(self, workshop_id):
        now, queue = self.clock().timestamp(), self._load(workshop_id)
        with transaction(self.db):
            for email, entry in queue.items():
                fits = not entry[1] and entry[0] <= self.seats_left(workshop_id)
                if fits and now < self._workshop(workshop_id)["starts_at"]:
                    entry[1] = now
                    self._save(workshop_id, queue)
                    self._send(email, "offer", workshop_id)

    def _drop(self, workshop_id, email):
        self._save(workshop_id, {k: v for k, v in self._load(workshop_id).items() if k != email})

    def _load(self, workshop_id):
        return json.loads(self._workshop(workshop_id)["queue"])

    def _save(self, workshop_id, queue):
        saved = json.dumps(queue), workshop_id
        self.db.execute("UPDATE workshops SET queue = ? WHERE id = ?", saved)
