import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score


def load_logs(count):
    rng = np.random.default_rng(3)
    facies = rng.integers(0, 6, count)
    signatures = rng.normal(0, 1, (6, 7))
    return (signatures[facies] + rng.normal(0, 1, (count, 7))).astype("f4"), facies


def add_ratios(logs):
    return np.column_stack([logs, logs[:, 0] - logs[:, 1], logs[:, 2] * logs[:, 3]])


def train(logs, facies):
    forest = RandomForestClassifier(70, min_samples_leaf=5, n_jobs=-1, random_state=0)
    return forest.fit(logs, facies)


def main():
    logs, facies = load_logs(30000)
    logs = add_ratios(logs)
    forest = train(logs[:25000], facies[:25000])
    score = balanced_accuracy_score(facies[25000:], forest.predict(logs[25000:]))
    print(f"blind well accuracy {score:.3f}")


if __name__ == "__main__":
    main()
