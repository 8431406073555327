import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score


def load_listeners(seed, count):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(count, 40))
    risk = features[:, 0] * features[:, 1] + np.sin(features[:, 2:12]).sum(axis=1)
    return features, risk + rng.normal(size=count) > 1


def fit(features, left):
    model = HistGradientBoostingClassifier(max_iter=120, early_stopping=False, random_state=0)
    return model.fit(features, left)


def evaluate(model, features, left):
    return roc_auc_score(left, model.predict_proba(features)[:, 1])


def main():
    model = fit(*load_listeners(1, 200000))
    print(f"AUC {evaluate(model, *load_listeners(2, 20000)):.3f}")


main()
