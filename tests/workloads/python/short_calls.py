"""It runs until its input ends. The comment on each line gives the only built-ins that may be seen under it.

Several calls return a function, which then lies in the callable's place while the thread waits for the GIL.
"""

import os
import sys
import threading

ITEMS = list(range(3000))
TABLE = {0: sorted}


def returns_functions(get=TABLE.get):
    while True:
        TABLE.get(0)  # dict.get
        get(0)  # dict.get
        getattr(ITEMS, "copy", None)  # getattr
        type(ITEMS)  # type


def computes():
    while True:
        sorted(ITEMS, reverse=True)  # sorted
        min(max(ITEMS), ITEMS.index(2999))  # min, max, list.index
        assert -1 not in ITEMS  # operator in
        for call in sum, repr:
            call(ITEMS)  # sum, repr


sys.setswitchinterval(0.0001)
for start in returns_functions, returns_functions, computes:
    threading.Thread(target=start, daemon=True).start()
sys.stdin.read()
os._exit(0)
