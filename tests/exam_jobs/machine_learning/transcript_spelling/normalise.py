import random
import re
import sys
from collections import Counter


def load_corpus():
    rng = random.Random(3)
    words = ["".join(rng.choices("abcdehilmnorstu", k=7)) for _ in range(5000)]
    rules = {word: word.upper() for word in words[:300]}
    return rules, [" ".join(rng.choices(words, k=25)) + " [noise]" for _ in range(6500)]


def strip_tags(line):
    return re.sub(r"\[\w+\]", "", line).strip()


def apply_spellings(line, rules, fixed):
    if fixed:
        return re.sub(r"\w+", lambda found: rules.get(found[0], found[0]), line)
    for old, new in rules.items():
        line = re.sub(rf"\b{old}\b", new, line)
    return line


def main():
    rules, lines = load_corpus()
    counts = Counter()
    for line in lines:
        counts.update(apply_spellings(strip_tags(line), rules, "--fixed" in sys.argv).split())
    print(len(counts), sum(n for word, n in counts.items() if word.isupper()))


main()
