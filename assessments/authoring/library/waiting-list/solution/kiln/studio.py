"""Workshops and their bookings."""

from datetime import datetime
from typing import NamedTuple

from .db import connect, transaction
from .errors import Refused

OFFER_SECONDS = 24 * 60 * 60


class Message(NamedTuple):
    recipient: str
    kind: str
    workshop_id: int


class Studio:
    def __init__(self, path, clock=lambda: datetime.now().astimezone()):
        self.db = connect(path)
        self.clock = clock

    def close(self):
        self.db.close()

    # For the owner

    def add_workshop(self, title, starts_at, capacity):
        with transaction(self.db):
            _check_seats(capacity)
            return self.db.execute(
                "INSERT INTO workshops (title, starts_at, capacity) VALUES (?, ?, ?)",
                (title, starts_at.timestamp(), capacity),
            ).lastrowid

    def set_capacity(self, workshop_id, capacity):
        with transaction(self.db):
            _check_seats(capacity)
            workshop = self._open_workshop(workshop_id)
            self._settle(workshop_id)
            if capacity < workshop["capacity"] - self.seats_left(workshop_id):
                raise Refused("More seats than that are already taken.")
            self.db.execute(
                "UPDATE workshops SET capacity = ? WHERE id = ?", (capacity, workshop_id)
            )
            self._settle(workshop_id)

    def cancel_workshop(self, workshop_id):
        with transaction(self.db):
            self._open_workshop(workshop_id)
            for email in [*self.attendees(workshop_id), *self.waitlist(workshop_id)]:
                self._send(email, "workshop_cancelled", workshop_id)
            self.db.execute("DELETE FROM bookings WHERE workshop_id = ?", (workshop_id,))
            self.db.execute("DELETE FROM waitlist WHERE workshop_id = ?", (workshop_id,))
            self.db.execute("UPDATE workshops SET cancelled = 1 WHERE id = ?", (workshop_id,))

    def attendees(self, workshop_id):
        """Seats by address, in the order of booking."""
        rows = self.db.execute(
            "SELECT email, seats FROM bookings WHERE workshop_id = ? ORDER BY id", (workshop_id,)
        )
        return {row["email"]: row["seats"] for row in rows}

    # For customers

    def seats_left(self, workshop_id):
        booked = sum(self.attendees(workshop_id).values())
        held = sum(entry["seats"] for entry in self._entries(workshop_id) if entry["offer_ends_at"])
        return self._workshop(workshop_id)["capacity"] - booked - held

    def book(self, workshop_id, email, seats=1):
        """Returns the booking's id."""
        with transaction(self.db):
            email = _address(email)
            _check_seats(seats)
            self._open_workshop(workshop_id)
            self._settle(workshop_id)
            # Any seats that were held for them are theirs to book.
            self._remove(workshop_id, email)
            if email in self.attendees(workshop_id):
                raise Refused("You already have a booking for this workshop.")
            if seats > self.seats_left(workshop_id):
                raise Refused("There are not enough seats left.")
            return self._add_booking(workshop_id, email, seats)

    def change_party(self, booking_id, seats):
        with transaction(self.db):
            _check_seats(seats)
            booking = self._booking(booking_id)
            self._open_workshop(booking["workshop_id"])
            self._settle(booking["workshop_id"])
            if seats - booking["seats"] > self.seats_left(booking["workshop_id"]):
                raise Refused("There are not enough seats left.")
            self.db.execute("UPDATE bookings SET seats = ? WHERE id = ?", (seats, booking_id))
            self._settle(booking["workshop_id"])

    def cancel_booking(self, booking_id):
        """Allowed after the start too, so that the owner can strike off a no-show."""
        with transaction(self.db):
            booking = self._booking(booking_id)
            self.db.execute("DELETE FROM bookings WHERE id = ?", (booking_id,))
            self._send(booking["email"], "booking_cancelled", booking["workshop_id"])
            self._settle(booking["workshop_id"])

    # The waiting list

    def waitlist(self, workshop_id):
        return [entry["email"] for entry in self._entries(workshop_id)]

    def join_waitlist(self, workshop_id, email, seats=1):
        with transaction(self.db):
            email = _address(email)
            _check_seats(seats)
            workshop = self._open_workshop(workshop_id)
            self._settle(workshop_id)
            if email in self.attendees(workshop_id) or self._entry(workshop_id, email):
                raise Refused("You have already booked, or are already waiting.")
            if seats > workshop["capacity"]:
                raise Refused("This workshop does not have that many seats.")
            if seats <= self.seats_left(workshop_id):
                raise Refused("There is room, so you can book now.")
            self.db.execute(
                "INSERT INTO waitlist (workshop_id, email, seats) VALUES (?, ?, ?)",
                (workshop_id, email, seats),
            )

    def leave_waitlist(self, workshop_id, email):
        with transaction(self.db):
            self._remove(workshop_id, _address(email))
            self._settle(workshop_id)

    def accept_offer(self, workshop_id, email):
        with transaction(self.db):
            self._open_workshop(workshop_id)
            self._settle(workshop_id)
            entry = self._entry(workshop_id, _address(email))
            if not (entry and entry["offer_ends_at"]):
                raise Refused("You have no open offer for this workshop.")
            self._remove(workshop_id, entry["email"])
            return self._add_booking(workshop_id, entry["email"], entry["seats"])

    def tick(self):
        with transaction(self.db):
            due = self.db.execute(
                "SELECT DISTINCT workshop_id FROM waitlist WHERE offer_ends_at <= ?",
                (self.clock().timestamp(),),
            )
            for (workshop_id,) in due.fetchall():
                self._settle(workshop_id)

    def _settle(self, workshop_id):
        """End old offers and make new ones. Call it before counting seats, and after freeing."""
        now, starts_at = self.clock().timestamp(), self._workshop(workshop_id)["starts_at"]
        self.db.execute(
            "DELETE FROM waitlist WHERE workshop_id = ? AND offer_ends_at <= ?", (workshop_id, now)
        )
        free = self.seats_left(workshop_id) if now < starts_at else 0
        for entry in self._entries(workshop_id):
            if entry["offer_ends_at"] is None and entry["seats"] <= free:
                self.db.execute(
                    "UPDATE waitlist SET offer_ends_at = ? WHERE id = ?",
                    (min(now + OFFER_SECONDS, starts_at), entry["id"]),
                )
                self._send(entry["email"], "offer", workshop_id)
                free -= entry["seats"]

    def _entries(self, workshop_id):
        return self.db.execute(
            "SELECT * FROM waitlist WHERE workshop_id = ? ORDER BY id", (workshop_id,)
        ).fetchall()

    def _entry(self, workshop_id, email):
        return next((each for each in self._entries(workshop_id) if each["email"] == email), None)

    def _remove(self, workshop_id, email):
        self.db.execute(
            "DELETE FROM waitlist WHERE workshop_id = ? AND email = ?", (workshop_id, email)
        )

    def _add_booking(self, workshop_id, email, seats):
        self._send(email, "booked", workshop_id)
        booking_id = self.db.execute(
            "INSERT INTO bookings (workshop_id, email, seats) VALUES (?, ?, ?)",
            (workshop_id, email, seats),
        ).lastrowid
        self._settle(workshop_id)
        return booking_id

    # For the mailer

    def outbox(self):
        rows = self.db.execute("SELECT recipient, kind, workshop_id FROM outbox ORDER BY id")
        return [Message(*row) for row in rows]

    def _send(self, email, kind, workshop_id):
        self.db.execute(
            "INSERT INTO outbox (recipient, kind, workshop_id) VALUES (?, ?, ?)",
            (email, kind, workshop_id),
        )

    def _workshop(self, workshop_id):
        row = self.db.execute("SELECT * FROM workshops WHERE id = ?", (workshop_id,)).fetchone()
        if row is None:
            raise Refused("There is no such workshop.")
        return row

    def _open_workshop(self, workshop_id):
        workshop = self._workshop(workshop_id)
        if workshop["cancelled"]:
            raise Refused("This workshop was cancelled.")
        if workshop["starts_at"] <= self.clock().timestamp():
            raise Refused("This workshop has started.")
        return workshop

    def _booking(self, booking_id):
        row = self.db.execute("SELECT * FROM bookings WHERE id = ?", (booking_id,)).fetchone()
        if row is None:
            raise Refused("There is no such booking.")
        return row


def _address(email):
    if "@" not in email:
        raise Refused("That is not an email address.")
    return email.strip().lower()


def _check_seats(seats):
    if seats < 1:
        raise Refused("There must be at least one seat.")
