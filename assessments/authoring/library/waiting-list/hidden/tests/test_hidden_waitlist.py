import sqlite3
import tempfile
import unittest
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from kiln import Refused, Studio

ANA, BEN, CAL, DEE, EVE = (f"{name}@example.com" for name in ("ana", "ben", "cal", "dee", "eve"))


class FullWorkshop(unittest.TestCase):
    """Four seats, a week from now. Ana has three and Ben has one."""

    def setUp(self):
        self.now = datetime.fromisoformat("2030-03-01T09:00+00:00")
        self.studio = self.open(":memory:")
        self.mugs = self.studio.add_workshop("Mugs", self.now + timedelta(days=7), 4)
        self.anas = self.studio.book(self.mugs, ANA, 3)
        self.bens = self.studio.book(self.mugs, BEN, 1)

    def open(self, path):
        studio = Studio(str(path), clock=lambda: self.now)
        self.addCleanup(studio.close)
        return studio

    def join(self, email, seats=1):
        self.studio.join_waitlist(self.mugs, email, seats)

    def accept(self, email):
        return self.studio.accept_offer(self.mugs, email)

    def wait(self, **time):
        self.now += timedelta(**time)

    def waiting(self):
        return list(self.studio.waitlist(self.mugs))

    def sent(self, kind):
        return [message.recipient for message in self.studio.outbox() if message.kind == kind]

    def offer_bens_seat(self):
        """Cal is offered it, and Dee is next."""
        self.join(CAL)
        self.join(DEE)
        self.studio.cancel_booking(self.bens)


class Joining(FullWorkshop):
    def test_the_list_is_in_the_order_of_joining(self):
        for email in (EVE, CAL, DEE):
            self.join(email)
        self.studio.leave_waitlist(self.mugs, CAL)
        self.join(CAL)
        self.assertEqual((self.waiting(), self.sent("offer")), ([EVE, DEE, CAL], []))

    def test_each_workshop_has_its_own_list(self):
        vases = self.studio.add_workshop("Vases", self.now + timedelta(days=8), 1)
        self.studio.book(vases, ANA)
        self.studio.join_waitlist(vases, CAL)
        self.join(CAL)
        self.studio.leave_waitlist(vases, CAL)
        self.assertEqual((self.waiting(), list(self.studio.waitlist(vases))), ([CAL], []))

    def test_an_address_is_the_same_however_it_is_typed(self):
        self.join(" Cal@Example.com")
        self.assertEqual(self.waiting(), [CAL])
        self.studio.leave_waitlist(self.mugs, "CAL@example.com")
        self.assertEqual(self.waiting(), [])

    def test_nobody_joins_twice_or_with_a_booking(self):
        self.join(CAL)
        self.assertRaises(Refused, self.join, CAL)
        self.assertRaises(Refused, self.join, ANA)

    def test_a_party_that_could_book_cannot_join(self):
        self.studio.cancel_booking(self.bens)
        self.assertRaises(Refused, self.join, CAL)


class Offers(FullWorkshop):
    def test_a_cancelled_seat_is_offered_once_to_the_first(self):
        self.offer_bens_seat()
        self.assertEqual(self.sent("offer"), [CAL])
        self.studio.tick()
        self.assertEqual((self.sent("offer"), self.waiting()), ([CAL], [CAL, DEE]))

    def test_accepting_makes_an_ordinary_booking(self):
        self.offer_bens_seat()
        booking = self.accept(CAL)
        self.assertEqual(self.studio.attendees(self.mugs), {ANA: 3, CAL: 1})
        self.assertEqual((self.sent("booked"), self.waiting()), ([ANA, BEN, CAL], [DEE]))
        self.studio.cancel_booking(booking)
        self.assertEqual(self.sent("offer"), [CAL, DEE])

    def test_only_an_open_offer_can_be_accepted(self):
        self.offer_bens_seat()
        self.assertRaises(Refused, self.accept, DEE)
        self.assertRaises(Refused, self.accept, EVE)
        self.accept(CAL)
        self.assertRaises(Refused, self.accept, CAL)

    def test_declining_passes_the_seat_on(self):
        self.offer_bens_seat()
        self.studio.leave_waitlist(self.mugs, CAL)
        self.assertEqual(self.sent("offer"), [CAL, DEE])

    def test_several_seats_make_several_offers(self):
        for email in (CAL, DEE, EVE):
            self.join(email)
        self.studio.cancel_booking(self.anas)
        self.assertCountEqual(self.sent("offer"), [CAL, DEE, EVE])

    def test_a_party_that_shrinks_frees_seats(self):
        self.join(CAL)
        self.studio.change_party(self.anas, 2)
        self.assertEqual(self.sent("offer"), [CAL])

    def test_a_greater_capacity_frees_seats(self):
        self.join(CAL)
        self.studio.set_capacity(self.mugs, 5)
        self.assertEqual(self.sent("offer"), [CAL])


class HeldSeats(FullWorkshop):
    def test_nobody_else_can_book_them(self):
        self.offer_bens_seat()
        self.assertEqual(self.studio.seats_left(self.mugs), 0)
        self.assertRaises(Refused, self.studio.book, self.mugs, EVE)

    def test_a_party_cannot_grow_into_them(self):
        self.offer_bens_seat()
        self.assertRaises(Refused, self.studio.change_party, self.anas, 4)

    def test_the_capacity_cannot_be_cut_under_them(self):
        self.offer_bens_seat()
        self.assertRaises(Refused, self.studio.set_capacity, self.mugs, 3)


class Parties(FullWorkshop):
    def test_a_party_is_offered_all_of_its_seats(self):
        self.join(CAL, 2)
        self.studio.cancel_booking(self.anas)
        self.assertEqual(self.studio.seats_left(self.mugs), 1)
        self.accept(CAL)
        self.assertEqual(self.studio.attendees(self.mugs), {BEN: 1, CAL: 2})

    def test_one_that_does_not_fit_is_passed_over_and_keeps_its_place(self):
        for email, seats in ((CAL, 3), (DEE, 1), (EVE, 1)):
            self.join(email, seats)
        self.studio.cancel_booking(self.bens)
        self.assertEqual(self.sent("offer"), [DEE])
        self.studio.cancel_booking(self.anas)
        self.assertEqual(self.sent("offer"), [DEE, CAL])

    def test_a_seat_that_fits_nobody_can_be_booked(self):
        self.join(CAL, 2)
        self.studio.cancel_booking(self.bens)
        self.studio.book(self.mugs, EVE)
        self.assertEqual(self.waiting(), [CAL])

    def test_booking_a_smaller_party_ends_the_wait(self):
        self.studio.cancel_booking(self.bens)
        self.join(CAL, 2)
        self.studio.book(self.mugs, CAL, 1)
        self.assertEqual(self.waiting(), [])

    def test_a_party_that_could_never_fit_is_refused(self):
        self.assertRaises(Refused, self.join, CAL, 5)
        self.assertRaises(Refused, self.join, CAL, 0)


class Expiry(FullWorkshop):
    def test_the_24_hours_count_from_the_offer(self):
        self.join(CAL)
        self.wait(days=2)
        self.studio.cancel_booking(self.bens)
        self.wait(hours=23, minutes=59)
        self.studio.tick()
        self.accept(CAL)
        self.assertIn(CAL, self.studio.attendees(self.mugs))

    def test_tick_passes_the_seat_on_with_a_new_24_hours(self):
        self.offer_bens_seat()
        self.wait(hours=25)
        self.studio.tick()
        self.assertEqual((self.sent("offer"), self.waiting()), ([CAL, DEE], [DEE]))
        self.wait(hours=23, minutes=30)
        self.accept(DEE)

    def test_an_offer_ends_whether_or_not_tick_has_run(self):
        self.offer_bens_seat()
        self.wait(hours=24)
        self.assertRaises(Refused, self.accept, CAL)
        self.assertRaises(Refused, self.studio.book, self.mugs, EVE)

    def test_an_offer_ends_at_the_start(self):
        self.wait(days=6, hours=23)
        self.offer_bens_seat()
        self.wait(hours=1)
        self.assertRaises(Refused, self.accept, CAL)
        self.studio.tick()
        self.assertEqual(self.sent("offer"), [CAL])

    def test_after_the_start_nothing_is_offered_and_nobody_joins(self):
        self.join(CAL)
        self.wait(days=7)
        self.studio.cancel_booking(self.bens)
        self.assertEqual(self.sent("offer"), [])
        self.assertRaises(Refused, self.join, DEE, 2)


class CancelledWorkshops(FullWorkshop):
    def test_those_waiting_are_told_too(self):
        self.offer_bens_seat()
        self.studio.cancel_workshop(self.mugs)
        self.assertCountEqual(self.sent("workshop_cancelled"), [ANA, CAL, DEE])

    def test_the_list_is_closed(self):
        self.offer_bens_seat()
        self.studio.cancel_workshop(self.mugs)
        self.studio.tick()
        self.assertEqual((self.sent("offer"), self.waiting()), ([CAL], []))
        self.assertRaises(Refused, self.accept, CAL)


class StoredData(FullWorkshop):
    def database(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name, "studio.db")

    def test_the_list_and_its_offers_outlive_a_request(self):
        path = self.database()
        bowls = self.open(path).add_workshop("Bowls", self.now + timedelta(days=7), 1)
        booking = self.open(path).book(bowls, ANA)
        self.open(path).join_waitlist(bowls, BEN)
        self.open(path).cancel_booking(booking)
        self.open(path).accept_offer(bowls, BEN)
        self.assertEqual(self.open(path).attendees(bowls), {BEN: 1})

    def test_the_database_that_is_in_use_is_upgraded(self):
        path = self.database()
        with closing(sqlite3.connect(path)) as db:
            db.executescript(Path(__file__).with_name("released.sql").read_text())
        studio = self.open(path)
        studio.join_waitlist(1, BEN)
        self.assertEqual((studio.attendees(1), list(studio.waitlist(1))), ({ANA: 2}, [BEN]))
