import argparse

from . import statements

parser = argparse.ArgumentParser(prog="kerbside", description="Print a month's statements.")
parser.add_argument("folder")
parser.add_argument("month", help="such as 2030-03")
arguments = parser.parse_args()

print(f"{'Driver':<8}{'Sessions':>9}{'kWh':>10}{'Pence':>8}")
for driver, each in sorted(statements(arguments.folder, arguments.month).items()):
    print(f"{driver:<8}{each.sessions:>9}{each.watt_hours / 1000:>10.3f}{each.pence:>8}")
