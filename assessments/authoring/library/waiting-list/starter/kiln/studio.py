"""Workshops and their bookings."""

from datetime import datetime
from typing import NamedTuple

from .db import connect, transaction
from .errors import Refused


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
            if capacity < workshop["capacity"] - self.seats_left(workshop_id):
                raise Refused("More seats than that are already taken.")
            self.db.execute(
                "UPDATE workshops SET capacity = ? WHERE id = ?", (capacity, workshop_id)
            )

    def cancel_workshop(self, workshop_id):
        with transaction(self.db):
            self._open_workshop(workshop_id)
            for email in self.attendees(workshop_id):
                self._send(email, "workshop_cancelled", workshop_id)
            self.db.execute("DELETE FROM bookings WHERE workshop_id = ?", (workshop_id,))
            self.db.execute("UPDATE workshops SET cancelled = 1 WHERE id = ?", (workshop_id,))

    def attendees(self, workshop_id):
        """Seats by address, in the order of booking."""
        rows = self.db.execute(
            "SELECT email, seats FROM bookings WHERE workshop_id = ? ORDER BY id", (workshop_id,)
        )
        return {row["email"]: row["seats"] for row in rows}

    # For customers

    def seats_left(self, workshop_id):
        return self._workshop(workshop_id)["capacity"] - sum(self.attendees(workshop_id).values())

    def book(self, workshop_id, email, seats=1):
        """Returns the booking's id."""
        with transaction(self.db):
            email = _address(email)
            _check_seats(seats)
            self._open_workshop(workshop_id)
            if email in self.attendees(workshop_id):
                raise Refused("You already have a booking for this workshop.")
            if seats > self.seats_left(workshop_id):
                raise Refused("There are not enough seats left.")
            self._send(email, "booked", workshop_id)
            return self.db.execute(
                "INSERT INTO bookings (workshop_id, email, seats) VALUES (?, ?, ?)",
                (workshop_id, email, seats),
            ).lastrowid

    def change_party(self, booking_id, seats):
        with transaction(self.db):
            _check_seats(seats)
            booking = self._booking(booking_id)
            self._open_workshop(booking["workshop_id"])
            if seats - booking["seats"] > self.seats_left(booking["workshop_id"]):
                raise Refused("There are not enough seats left.")
            self.db.execute("UPDATE bookings SET seats = ? WHERE id = ?", (seats, booking_id))

    def cancel_booking(self, booking_id):
        """Allowed after the start too, so that the owner can strike off a no-show."""
        with transaction(self.db):
            booking = self._booking(booking_id)
            self.db.execute("DELETE FROM bookings WHERE id = ?", (booking_id,))
            self._send(booking["email"], "booking_cancelled", booking["workshop_id"])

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
