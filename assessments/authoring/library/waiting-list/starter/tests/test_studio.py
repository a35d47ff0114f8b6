import unittest
from datetime import datetime, timedelta

from kiln import Message, Refused, Studio

ANA, BEN = "ana@example.com", "ben@example.com"


class StudioTest(unittest.TestCase):
    def setUp(self):
        self.now = datetime.fromisoformat("2030-03-01T09:00+00:00")
        self.studio = Studio(":memory:", clock=lambda: self.now)
        self.addCleanup(self.studio.close)
        self.mugs = self.studio.add_workshop("Mugs", self.now + timedelta(days=7), capacity=4)

    def test_booking_takes_seats_and_is_confirmed(self):
        self.studio.book(self.mugs, ANA, seats=3)
        self.assertEqual(self.studio.seats_left(self.mugs), 1)
        self.assertEqual(self.studio.outbox(), [Message(ANA, "booked", self.mugs)])

    def test_a_party_that_does_not_fit_is_refused_and_not_mailed(self):
        self.assertRaises(Refused, self.studio.book, self.mugs, ANA, seats=5)
        self.assertEqual(self.studio.outbox(), [])

    def test_one_booking_for_each_customer(self):
        self.studio.book(self.mugs, ANA)
        self.assertRaises(Refused, self.studio.book, self.mugs, " Ana@Example.com")

    def test_no_booking_after_the_start(self):
        self.now += timedelta(days=7)
        self.assertRaises(Refused, self.studio.book, self.mugs, ANA)

    def test_cancelling_frees_the_seats(self):
        self.studio.cancel_booking(self.studio.book(self.mugs, ANA, seats=4))
        self.assertEqual(self.studio.seats_left(self.mugs), 4)

    def test_a_party_can_grow_only_into_free_seats(self):
        booking = self.studio.book(self.mugs, ANA)
        self.studio.book(self.mugs, BEN)
        self.studio.change_party(booking, 3)
        self.assertRaises(Refused, self.studio.change_party, booking, 4)
        self.assertEqual(self.studio.attendees(self.mugs), {ANA: 3, BEN: 1})

    def test_capacity_cannot_fall_below_the_bookings(self):
        self.studio.book(self.mugs, ANA, seats=3)
        self.studio.set_capacity(self.mugs, 3)
        self.assertRaises(Refused, self.studio.set_capacity, self.mugs, 2)

    def test_cancelling_a_workshop_tells_those_who_booked(self):
        self.studio.book(self.mugs, ANA)
        self.studio.cancel_workshop(self.mugs)
        self.assertEqual(self.studio.outbox()[-1], Message(ANA, "workshop_cancelled", self.mugs))
        self.assertRaises(Refused, self.studio.book, self.mugs, BEN)
