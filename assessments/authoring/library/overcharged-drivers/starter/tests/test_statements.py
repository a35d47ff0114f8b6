import tempfile
import unittest
from pathlib import Path

from kerbside import statements


class UploadsTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def upload(self, charger, batch, *rows):
        path = self.folder / charger / f"batch-{batch}.csv"
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join(["session,driver,ended_at,kwh", *rows, ""]))

    def billed(self, month="2030-03"):
        found = statements(self.folder, month).items()
        return {driver: (each.sessions, each.watt_hours, each.pence) for driver, each in found}


class StatementsTest(UploadsTest):
    def test_a_fee_and_the_energy(self):
        self.upload("MKT-1", 1, "1,D-1,2030-03-04T10:00:00Z,10.000")
        self.assertEqual(self.billed(), {"D-1": (1, 10_000, 330)})

    def test_the_allowance_is_shared_between_sessions(self):
        self.upload("MKT-1", 1, "1,D-1,2030-03-04T10:00:00Z,40", "2,D-1,2030-03-09T10:00:00Z,20")
        self.assertEqual(self.billed(), {"D-1": (2, 60_000, 1850)})

    def test_other_months_are_left_out(self):
        self.upload("MKT-1", 1, "1,D-1,2030-02-28T23:59:59Z,5", "2,D-2,2030-03-01T00:00:00Z,5")
        self.assertEqual(list(self.billed()), ["D-2"])

    def test_a_batch_that_is_sent_again_is_billed_once(self):
        for batch in (1, 2):
            self.upload("MKT-1", batch, "1,D-1,2030-03-04T10:00:00Z,10.000")
        self.assertEqual(self.billed(), {"D-1": (1, 10_000, 330)})
