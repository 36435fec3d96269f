import json
import os

from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

seed = int(os.environ["NEULER_SEED"])
x, y = make_classification(800, 10, flip_y=0.2, random_state=seed)
x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.5, random_state=seed)


def accuracy(neighbours: int) -> float:
    model = KNeighborsClassifier(neighbours).fit(x_train, y_train)
    return float(model.score(x_test, y_test))


single = accuracy(1)
voting = accuracy(15)
with open("results.json", "w") as file:
    json.dump({"metric": "accuracy", "higher_is_better": True, "baseline": single, "treatment": voting}, file)
