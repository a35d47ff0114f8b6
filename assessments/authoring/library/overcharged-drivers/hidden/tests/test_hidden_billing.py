from tests.test_statements import UploadsTest

NOON = "2030-03-04T12:00:00Z"


class BilledOnce(UploadsTest):
    def test_a_corrected_reading_is_not_a_second_session(self):
        self.upload("STN-1", 1, f"1,D-1,{NOON},10.5")
        self.upload("STN-1", 2, f"1,D-1,{NOON},10")
        self.assertEqual(self.billed()["D-1"][0], 1)

    def test_nor_is_a_corrected_time(self):
        self.upload("STN-1", 1, f"1,D-1,{NOON},10")
        self.upload("STN-1", 2, "1,D-1,2030-03-04T12:00:07Z,10")
        self.assertEqual(self.billed(), {"D-1": (1, 10_000, 330)})

    def test_a_session_that_is_corrected_into_another_month_is_in_only_one(self):
        self.upload("STN-1", 1, "1,D-1,2030-03-31T23:58:00Z,10")
        self.upload("STN-1", 2, "1,D-1,2030-04-01T00:03:00Z,10")
        self.assertEqual(len(self.billed("2030-03")) + len(self.billed("2030-04")), 1)


class LatestReport(UploadsTest):
    def test_a_lower_reading(self):
        self.upload("STN-1", 1, f"1,D-1,{NOON},12")
        self.upload("STN-1", 2, f"1,D-1,{NOON},10")
        self.assertEqual(self.billed(), {"D-1": (1, 10_000, 330)})

    def test_a_higher_reading(self):
        self.upload("STN-1", 1, f"1,D-1,{NOON},8")
        self.upload("STN-1", 2, f"1,D-1,{NOON},10")
        self.assertEqual(self.billed(), {"D-1": (1, 10_000, 330)})

    def test_batch_10_comes_after_batch_9(self):
        self.upload("STN-1", 10, f"1,D-1,{NOON},10")
        self.upload("STN-1", 9, f"1,D-1,{NOON},12")
        self.assertEqual(self.billed(), {"D-1": (1, 10_000, 330)})

    def test_the_last_line_of_a_batch(self):
        self.upload("STN-1", 1, *(f"1,D-1,{NOON},{kwh}" for kwh in (10, 12, 10)))
        self.assertEqual(self.billed(), {"D-1": (1, 10_000, 330)})

    def test_another_driver_and_an_earlier_time(self):
        self.upload("STN-1", 1, f"1,D-1,{NOON},10")
        self.upload("STN-1", 2, "1,D-2,2030-03-04T11:00:00Z,10")
        self.assertEqual(self.billed(), {"D-2": (1, 10_000, 330)})


class NothingLost(UploadsTest):
    def test_two_chargers_may_use_one_number(self):
        self.upload("MKT-1", 1, f"7,D-1,{NOON},10")
        self.upload("STN-1", 1, "7,D-1,2030-03-09T12:00:00Z,10")
        self.assertEqual(self.billed(), {"D-1": (2, 20_000, 660)})

    def test_two_sessions_may_be_alike(self):
        self.upload("STN-1", 1, f"1,D-1,{NOON},10", f"2,D-1,{NOON},10")
        self.assertEqual(self.billed(), {"D-1": (2, 20_000, 660)})

    def test_a_later_batch_does_not_replace_an_earlier_one(self):
        self.upload("STN-1", 1, f"1,D-1,{NOON},10", f"2,D-2,{NOON},10")
        self.upload("STN-1", 2, f"2,D-2,{NOON},10")
        self.assertEqual(sorted(self.billed()), ["D-1", "D-2"])


class RightMonth(UploadsTest):
    def test_a_clock_ahead_of_utc(self):
        self.upload("STN-1", 1, "1,D-1,2030-04-01T00:30:00+01:00,10")
        self.assertEqual((list(self.billed()), self.billed("2030-04")), (["D-1"], {}))

    def test_a_clock_behind_utc_at_the_end_of_a_year(self):
        self.upload("STN-1", 1, "1,D-1,2030-12-31T23:30:00-01:00,10")
        self.assertEqual((list(self.billed("2031-01")), self.billed("2030-12")), (["D-1"], {}))

    def test_midnight_belongs_to_the_new_month(self):
        self.upload("STN-1", 1, "1,D-1,2030-04-01T01:00:00+01:00,10")
        self.assertEqual((list(self.billed("2030-04")), self.billed()), (["D-1"], {}))


class Prices(UploadsTest):
    def test_a_withdrawn_session_costs_nothing(self):
        self.upload("STN-1", 1, f"1,D-1,{NOON},10", f"2,D-1,{NOON},4", f"3,D-2,{NOON},4")
        self.upload("STN-1", 2, f"2,D-1,{NOON},0.000", f"3,D-2,{NOON},0.000")
        self.assertEqual(self.billed(), {"D-1": (1, 10_000, 330)})

    def test_rounding_is_still_once_a_month_with_half_going_up(self):
        self.upload("MKT-1", 1, *(f"{number},D-1,{NOON},0.125" for number in (1, 2, 3)))
        self.assertEqual(self.billed(), {"D-1": (3, 375, 161)})
