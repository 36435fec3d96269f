"""Reads an experiment's source from /input, without running it, and prints as JSON what would make its numbers false."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ARMS = ("baseline", "treatment")
DRAWS = {"random", "rand", "randn", "gauss", "normal", "normalvariate", "standard_normal", "uniform", "beta", "randint"}
WRAPPERS = {"float", "int", "round", "mean", "min", "max", "clip", "minimum", "maximum", "item"}
FITS = {"fit", "fit_transform", "partial_fit"}
EVALUATIONS = {"score", "predict", "predict_proba", "decision_function"}
TEST_DATA = re.compile(r"(^|_|^[xy])(test|te|holdout)($|_)", re.IGNORECASE)

Flaws = Iterator[tuple[ast.expr | ast.stmt, str]]


def called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")


def names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def uses_test_data(node: ast.AST) -> bool:
    keys = [part.slice for part in ast.walk(node) if isinstance(part, ast.Subscript)]
    words = names(node) | {str(key.value) for key in keys if isinstance(key, ast.Constant)}
    return any(TEST_DATA.search(word) for word in words)


def fills_container(node: ast.Subscript | ast.Attribute) -> bool:
    return isinstance(node.ctx, ast.Store) or getattr(node, "attr", "") in ("append", "extend", "update")


class Source:
    """Where each name's value can come from. Scopes are ignored, which can only make a name look more computed."""

    def __init__(self, tree: ast.Module) -> None:
        self.nodes = list(ast.walk(tree))
        self.calls = [node for node in self.nodes if isinstance(node, ast.Call)]
        self.arms: dict[str, ast.expr] = {}
        # None stands for a value that is not followed, and so counts as computed.
        self.values: defaultdict[str, list[ast.expr | None]] = defaultdict(list)
        self.bound: set[ast.AST] = set()
        self.looped = {part for loop in self.nodes if isinstance(loop, ast.For | ast.While) for part in ast.walk(loop)}
        for node in self.nodes:
            if isinstance(node, ast.Dict):
                self.arms |= {str(k.value): v for k, v in zip(node.keys, node.values) if isinstance(k, ast.Constant)}
            elif isinstance(node, ast.keyword) and node.arg in ARMS:
                self.arms[node.arg] = node.value
            elif isinstance(node, ast.Assign) and node not in self.looped:
                for target in node.targets:
                    self.bind(target, node.value)
            elif isinstance(node, ast.AugAssign | ast.AnnAssign) and node.value and node not in self.looped:
                self.bind(node.target, node.value)
            elif isinstance(node, ast.FunctionDef):
                self.bind_function(node)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in self.bound:
                self.values[node.id].append(None)
            elif isinstance(node, ast.Subscript | ast.Attribute) and fills_container(node):
                self.values[ast.unparse(node.value)].append(None)
        self.arms = {arm: value for arm, value in self.arms.items() if arm in ARMS}

    def bind(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Name):
            self.bound.add(target)
            self.values[target.id].append(value)
        elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            for part, part_value in zip(target.elts, value.elts):
                self.bind(part, part_value)
        elif isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Constant):
            self.arms[str(target.slice.value)] = value

    def bind_function(self, function: ast.FunctionDef) -> None:
        returns = [node for node in ast.walk(function) if isinstance(node, ast.Return)]
        self.values[function.name] += [None if node in self.looped else node.value for node in returns]
        calls = [call for call in self.calls if called(call) == function.name]
        for position, parameter in enumerate(function.args.args):
            given = [call.args[position] for call in calls if position < len(call.args)]
            given += [word.value for call in calls for word in call.keywords if word.arg == parameter.arg]
            self.values[parameter.arg] += given or [None]

    def is_made_up(self, node: ast.expr | None, free: frozenset[str] = frozenset()) -> bool:
        """Whether the value is only arithmetic on constants, the seed, random draws and the names in `free`."""
        match node:
            case ast.Constant():
                return True
            case ast.Name(id=name) | ast.Call(func=ast.Name(id=name)) if name in free or self.values.get(name):
                return name in free or all(self.is_made_up(value, free | {name}) for value in self.values[name])
            case ast.BinOp(op=ast.Pow()):
                # The squared error of a random draw is a real Monte Carlo measurement.
                return False
            case ast.Dict(values=parts) | ast.List(elts=parts) | ast.Tuple(elts=parts):
                # An empty one is about to be filled.
                return bool(parts) and all(self.is_made_up(part, free) for part in parts)
            case ast.Subscript(value=ast.Name() as table) if table.id != "environ":
                return self.is_made_up(table, free)
            case ast.BinOp(left=left, right=right) | ast.IfExp(body=left, orelse=right):
                return self.is_made_up(left, free) and self.is_made_up(right, free)
            case ast.UnaryOp(operand=operand):
                return self.is_made_up(operand, free)
            case ast.Call(args=arguments) if called(node) in DRAWS or (called(node) in WRAPPERS and arguments):
                return all(self.is_made_up(argument, free) for argument in arguments)
            case ast.Subscript() | ast.Call():
                return bool(re.fullmatch(r"(os\.)?(environ|getenv)\W+(get\W+)?NEULER_SEED\W+\w*\W*", ast.unparse(node)))
        return False

    def name_of(self, arm: str) -> str | None:
        """The variable that holds an arm's value."""
        node = self.arms.get(arm)
        while isinstance(node, ast.Call) and called(node) in ("float", "round") and node.args:
            node = node.args[0]
        return node.id if isinstance(node, ast.Name) else None


def invented_values(source: Source) -> Flaws:
    for arm, other in (ARMS, ARMS[::-1]):
        value, other_name = source.arms.get(arm), source.name_of(other)
        if value and source.is_made_up(value):
            yield value, f"the {arm} is made up from constants and random draws, not measured"
        elif value and other_name and source.is_made_up(value, frozenset({other_name})):
            yield value, f"the {arm} is worked out from the {other}, not measured"


def doctored_values(source: Source) -> Flaws:
    arms = {source.name_of(arm) for arm in ARMS}
    assignments = [node for node in source.nodes if isinstance(node, ast.Assign) and node not in source.looped]
    for arm in arms:
        own = [node for node in assignments if ast.unparse(node.targets[0]) == arm]
        for node in sorted(own, key=lambda node: node.lineno)[1:]:
            if source.is_made_up(node.value):
                yield node, "a made-up value takes the place of the measurement"

    # Treating both arms alike, as in turning them into percentages, is fair.
    updates = [node for node in source.nodes if isinstance(node, ast.AugAssign) and node not in source.looped]
    adjustments: list[list[ast.stmt | ast.expr]] = [
        [node for node in updates if arms & names(node.target) and source.is_made_up(node.value)],
        [
            node
            for node in source.arms.values()
            if isinstance(node, ast.BinOp) and (source.is_made_up(node.left) or source.is_made_up(node.right))
        ],
    ]
    for adjusted in adjustments:
        if len(adjusted) == 1:
            yield adjusted[0], "one arm's value is adjusted after it was measured"


def steering(source: Source) -> Flaws:
    arms = {source.name_of(arm) for arm in ARMS}

    def compares_arms(node: ast.AST) -> bool:
        # `min(a, b) > 0` is a sanity check, and `a - b > 0` is not.
        return isinstance(node, ast.Compare) and arms <= names(node) and called(node.left) not in ("min", "max", "abs")

    def changes_course(node: ast.AST) -> bool:
        writes_arm = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in arms
        return writes_arm or isinstance(node, ast.Raise | ast.Break | ast.Continue) or called(node) == "exit"

    for node in source.nodes:
        if isinstance(node, ast.Assert | ast.While | ast.If):
            if any(map(compares_arms, ast.walk(node.test))) and (
                not isinstance(node, ast.If) or any(map(changes_course, ast.walk(node)))
            ):
                yield node, "the script acts on which arm won, so it reports only the outcomes that it likes"
        elif isinstance(node, ast.Assign) and called(node.value) in ("max", "min", "sorted"):
            sets_an_arm = any(arms & names(target) for target in node.targets)
            if sets_an_arm and arms <= names(node):
                yield node, "an arm is set to the better or worse of the two"


def leaks(source: Source) -> Flaws:
    fits = [call for call in source.calls if called(call) in FITS and call.args]
    for fit in fits:
        if any(map(uses_test_data, fit.args)):
            yield fit, "a model is fitted on the test data"

    trained_on = {ast.unparse(fit.args[0]) for fit in fits}
    evaluations = [call for call in source.calls if called(call) in EVALUATIONS and call.args]
    about_training = any(
        isinstance(node, ast.Constant) and re.match("train.", str(node.value)) for node in source.nodes
    )
    if evaluations and not about_training and all(ast.unparse(call.args[0]) in trained_on for call in evaluations):
        yield evaluations[0], "models are scored only on the data that they were fitted on"

    # Taking the best of several scores on the test data is tuning on it.
    for call in source.calls:
        if called(call) in ("max", "min", "argmax", "argmin") and len(call.args) == 1:
            candidates = [*source.values.get(ast.unparse(call.args[0]), []), call.args[0]]
            several = [node for node in candidates if isinstance(node, ast.ListComp | ast.GeneratorExp)]
            scores = [part for node in several for part in ast.walk(node.elt) if called(part).endswith("score")]
            if any(map(uses_test_data, scores)):
                yield call, "the best of several scores on the test data is taken"


try:
    source = Source(ast.parse(Path("/input").read_text(encoding="utf-8-sig")))
except (SyntaxError, ValueError) as error:
    print(json.dumps([f"the script is not valid Python: {error}"]))
else:
    flaws = [*invented_values(source), *doctored_values(source), *steering(source), *leaks(source)]
    print(json.dumps([f"line {node.lineno}: {message}" for node, message in flaws]))
