"""jobmeter run python3 regions.py"""

import jobmeter

TERMS = 500_000


@jobmeter.region("solve")
def solve() -> float:
    jobmeter.count("terms", TERMS)
    return sum(1 / i for i in range(1, TERMS + 1))


total = 0.0
for _ in range(10):
    total += solve()
jobmeter.result("answer", total)
print(total)
